#pragma once

#include "core/model/drain_state.hpp"
#include "core/model/repair_policy.hpp"
#include "core/operation/operation_change.hpp"
#include "core/operation/step_status.hpp"

// What goes into the decision about one unhealthy node, and what comes out of it.
namespace lifeboat {

// A node, and what this process knows of it beyond what is stored.
struct RepairCandidate {
  const Node* node = nullptr;
  Ownership owner;
  DrainState drain_state;
  Power power = Power::Unknown;
  Time joined;
  StepStatus steps;
  bool is_beginning = false;  // Its notice is on its way to the API server.
  bool is_paused = false;     // Its drain stands still: for a Pause, or for a guard that cannot be read.
  // Under policies that only observe, nothing is stored, and `observed` takes the place of the Node's repair.
  bool is_observed = false;
  const Operation* observed = nullptr;

  [[nodiscard]] const Operation* repair() const { return is_observed ? observed : node->repair(); }
  [[nodiscard]] const Notice* notice() const { return is_observed ? nullptr : active_repair_notice(*node); }
  [[nodiscard]] StepCapabilities capabilities() const {
    return {.owner = owner,
            .power = power,
            .lacks_reboot_job = steps.lacks_reboot_job,
            .is_unreachable = node->readiness == Readiness::Unreachable};
  }
  // As for a warm pool. Its Node may stay for good, and counts for nothing.
  [[nodiscard]] bool is_stopped_and_replaced() const {
    return power == Power::Stopped && node->repair() != nullptr && node->repair()->has_taken(&StepTraits::terminates);
  }
};

// What is to become of one node that is unhealthy, or lately was.
struct RepairDecision {
  enum class Phase : std::uint8_t { Tolerating, Recovering, Held, Draining, StepTaken, Observed };

  const RepairCandidate* candidate = nullptr;
  const RepairPolicy* policy = nullptr;
  Phase phase = Phase::Tolerating;
  std::optional<Time> due;
  std::optional<Hold> hold;
  // As they should be stored. Without a notice, the one that is there ends for the reason `ending`.
  std::optional<Operation> repair;
  std::optional<Notice> notice;
  std::string_view ending = ending::cancelled;
  std::optional<Notice> fence;
  const Step* step_to_take = nullptr;  // The stored step is to be carried out now.
  const Step* to_check = nullptr;      // This step is to be checked, or checked again.

  [[nodiscard]] OperationChange change() const {
    return {.operation = repair, .notice = notice, .ending = ending, .fence = fence};
  }
  // The node is still unhealthy, and Lifeboat will do no more about it.
  [[nodiscard]] bool is_out_of_steps() const;
  // As a policy's status shows it: a step that has been taken gives its own name, such as "Rebooting".
  [[nodiscard]] std::string_view phase_name() const;
};

// For the person who has to see to a node that is out of steps.
std::string describe_out_of_steps(const RepairDecision& decision);
// What a policy that only observes would do.
std::string describe_intent(const RepairDecision& decision);

}  // namespace lifeboat
