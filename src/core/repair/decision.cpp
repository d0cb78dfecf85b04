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
