#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/model/drain_state.hpp"
#include "core/repair/repair_policy.hpp"

// What goes into the decision about one unhealthy node, and what comes out of it.
namespace lifeboat {

// A node, and what this process knows of it beyond what is stored.
struct RepairCandidate {
  const Node* node = nullptr;
  Ownership owner;
  DrainState drain_state;
  Power power = Power::Unknown;
  Time joined;
  // A step that began before this is an earlier leader's, which may have been taken without being recorded.
  Time responsible_since;
  bool is_beginning = false;    // Its notice is on its way to the API server.
  bool step_was_taken = false;  // The provider has accepted the stored step.
};

// What is to become of one node that is unhealthy, or lately was.
struct RepairDecision {
  enum class Phase : std::uint8_t { Tolerating, Recovering, Held, Draining, StepTaken };

  const RepairCandidate* candidate = nullptr;
  const RepairPolicy* policy = nullptr;
  Phase phase = Phase::Tolerating;
  std::optional<Time> due;
  std::optional<Hold> hold;
  // As they should be stored. Without a notice, one that is there ends for the given reason.
  std::optional<Episode> episode;
  std::optional<Notice> notice;
  std::string_view ending = ending::cancelled;
  // The stored step is to be carried out now.
  std::optional<RepairStep> order;

  // As a policy's status shows it: a step that has been taken gives its own name, such as "Rebooting".
  [[nodiscard]] std::string_view phase_name() const;
};

const Notice* active_repair_notice(const Node& node);

// Makes the node's episode and notice those of a decision.
void apply_repair_decision(Node& node, const std::optional<Episode>& episode, const std::optional<Notice>& notice,
                           std::string_view why_ended, Time now);

}  // namespace lifeboat
