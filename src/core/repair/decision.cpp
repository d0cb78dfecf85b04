#include "core/repair/decision.hpp"

#include <fmt/core.h>

namespace lifeboat {

std::string_view RepairDecision::phase_name() const {
  constexpr auto names =
      std::to_array<std::string_view>({"Tolerating", "Recovering", "Held", "Draining", "Draining", "Observed"});
  if (phase == Phase::StepTaken && repair && repair->step) {
    return candidate->is_stopped_and_replaced() ? "Replaced" : repair->step->traits().under_way;
  }
  return name_in(names, phase);
}

bool RepairDecision::is_out_of_steps() const {
  return repair && !repair->unhealthy.is_withdrawn && !repair->unhealthy.healthy_since &&
         (repair->phase == Operation::Phase::Held || (hold && hold->reason == HoldReason::NoStepLeft));
}

std::string describe_out_of_steps(const RepairDecision& decision) {
  const Operation& repair = *decision.repair;
  return fmt::format("RepairPolicy {} has no step left for {}. It has tried {}{}. `lifeboat retry {}` starts over",
                     repair.spec_name, excerpt(repair.unhealthy.condition),
                     repair.steps_taken.empty() ? "nothing" : excerpt(join(repair.steps_taken, ", "), 400),
                     decision.hold ? ": " + decision.hold->message : "", decision.candidate->node->name);
}

std::string describe_intent(const RepairDecision& decision) {
  const RepairPolicy& policy = *decision.policy;
  std::vector<std::string> names;
  for (std::size_t index = 0; index < policy.steps.size(); ++index) {
    if (is_possible(policy, index, decision.candidate->capabilities())) {
      names.push_back(policy.steps[index].name());
    }
  }
  return fmt::format("RepairPolicy {} only observes. For {} it would {} the node now, and take the steps: {}",
                     policy.name, excerpt(decision.repair->unhealthy.condition),
                     policy.steps.front().kind == StepKind::Cordon ? "cordon" : "drain", join(names, ", "));
}

}  // namespace lifeboat
