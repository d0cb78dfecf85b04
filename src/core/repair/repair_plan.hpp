#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/admission/pacing.hpp"
#include "core/repair/repair_policy.hpp"

namespace lifeboat {

constexpr std::string_view repair_source = "repair";

// A node, and what this process knows of it beyond what is stored.
struct RepairCandidate {
  const Node* node = nullptr;
  Ownership owner;
  DrainState drain_state;
  Power power = Power::Unknown;
  Time joined;
  bool is_beginning = false;    // Its notice is on its way to the API server.
  bool step_was_taken = false;  // The provider has accepted the stored step.
};

// A brake that applies.
struct Hold {
  std::string reason;
  std::string message;

  bool operator==(const Hold&) const = default;
};

// What is to become of one node that is unhealthy, or lately was.
struct RepairDecision {
  enum class Phase : std::uint8_t { Tolerating, Recovering, Held, Draining, Rebooting, Replacing };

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
};

struct PolicyReport {
  std::size_t nodes = 0;
  std::size_t unhealthy = 0;
  std::size_t repairing = 0;
  bool can_act_on_a_node = false;
  std::set<std::string> overlaps;
  std::optional<Hold> hold;  // On the whole policy.
};

struct RepairPlan {
  std::vector<RepairDecision> nodes;
  std::map<std::string, PolicyReport> reports;  // By policy.
  std::optional<Time> look_again;
};

// All of repair, as a pure function. `leading_since` tells this process's own unfinished steps from an earlier one's.
RepairPlan plan_repairs(const std::vector<RepairPolicy>& policies, const std::vector<RepairCandidate>& candidates,
                        Time leading_since, Time now);

const Notice* active_repair_notice(const Node& node);

// Makes the node's episode and notice those of the care.
void apply_repair_decision(Node& node, const std::optional<Episode>& episode, const std::optional<Notice>& notice,
                           std::string_view why_ended, Time now);

// What is amiss with a policy, for its status.
std::vector<std::string> warnings_for(const RepairPolicy& policy, const PolicyReport& report);

}  // namespace lifeboat
