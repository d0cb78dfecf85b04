#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/model/drain_state.hpp"
#include "core/repair/repair_policy.hpp"

// What goes into the decision about one unhealthy node, and what comes out of it.
namespace lifeboat {

// What has come of looking into a step, before a node is drained for it and again just before it is taken.
struct StepCheck {
  std::string step;  // Its name.
  std::optional<Hold> hold;
  bool is_transient = false;  // A call has failed, which says nothing about the step.
  bool lacks_reboot_job = false;
  std::optional<Time> machine_started;
};

// How the Job or the remediation that was made for a step is doing.
struct StepObjectState {
  enum class Phase : std::uint8_t {
    Running,
    Podless,  // Kubernetes has been unable to make its pod.
    Succeeded,
    Failed,
  };

  Phase phase = Phase::Running;
  std::optional<Time> ended;
  std::string what;  // For people: "Job lifeboat/reset-gpu-1a2b".
};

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
  bool is_paused = false;       // Its drain stands still: for a Pause, or for a guard that cannot be read.
  bool lacks_reboot_job = false;
  const StepCheck* check = nullptr;
  Boxed<StepObjectState> step_object;
  std::string_view failure;        // Of the last call for the stored step.
  std::optional<Time> unanswered;  // When a call last failed that may have taken effect.
  // Under policies that only observe, nothing is stored, and this stands in for the Node's episode.
  bool is_observed = false;
  const Episode* observed = nullptr;

  [[nodiscard]] const Episode* episode() const;
  [[nodiscard]] const Notice* notice() const;
  [[nodiscard]] StepCapabilities means() const {
    return {.owner = owner, .power = power, .lacks_reboot_job = lacks_reboot_job};
  }
  // It has been replaced by being stopped, as for a warm pool. Its Node may stay for good, and counts for nothing.
  [[nodiscard]] bool is_stopped_and_replaced() const;
};

// What is to become of one node that is unhealthy, or lately was.
struct RepairDecision {
  enum class Phase : std::uint8_t { Tolerating, Recovering, Held, Draining, StepTaken, Observed };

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
  const Step* order = nullptr;
  // This step is to be looked into, or once more.
  const Step* to_check = nullptr;

  // As a policy's status shows it: a step that has been taken gives its own name, such as "Rebooting".
  [[nodiscard]] std::string_view phase_name() const;
};

const Notice* active_repair_notice(const Node& node);

// Makes the node's episode and notice those of a decision.
void apply_repair_decision(Node& node, const std::optional<Episode>& episode, const std::optional<Notice>& notice,
                           std::string_view why_ended, Time now);

// What a policy that only observes would do.
std::string describe_intent(const RepairDecision& decision);

// Tells one taking of a step from every other, be it a repair's or a visit's, in the name and the label of what is made
// for it.
std::string attempt_of(const Node& node);

// For `restore` and `cleanup`: ends the node's repair, and drops its episode. It returns why not, while the machine is
// being ended or a step may still be at work on it.
std::string withdraw_repair(Node& node, Time now);

}  // namespace lifeboat
