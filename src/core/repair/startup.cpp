#include "core/repair/startup.hpp"

namespace lifeboat {

std::string_view StartupDecision::phase_name() const {
  if (hold) {
    return "Held";
  }
  return policy->observes ? "Observed" : traits_of(StepKind::Replace).under_way;
}

std::optional<StartupDecision> judge_startup(const NodelessMachine& machine, const std::vector<RepairPolicy>& policies,
                                             RequeueClock& clock) {
  std::optional<StartupDecision> first;
  for (const RepairPolicy& policy : policies) {
    if (!policy.startup_timeout || !policy.selects(machine.pseudo_node)) {
      continue;
    }
    const Time due = machine.pseudo_node.created + (machine.has_failed ? 0s : *policy.startup_timeout);
    if (clock.reached_or_requeue(due) && (!first || due < first->due)) {
      first = {.machine = &machine, .policy = &policy, .due = due};
    }
  }
  return first;
}

RepairRequest request_for(const StartupDecision& decision, const Outages& outages, RequeueClock& clock) {
  const auto& [key, pseudo_node, owner, has_failed] = *decision.machine;
  const RepairPolicy& policy = *decision.policy;

  RepairRequest request{.node = &pseudo_node, .owner = &owner, .due = decision.due, .policy = policy.name};
  if (!owner.can_take(StepKind::Replace)) {
    request.without_step = Hold{HoldReason::NoStepLeft, "nothing would re-create " + owner.machine};
  }
  if (const auto ended = outages.last_end(*policy.startup_timeout); ended && !has_failed) {
    request.recovering_until = clock.if_ahead(*ended + *policy.startup_timeout);
  }
  if (const auto backoff = replacement_backoff(policy, decision.machine->joined(), pseudo_node.created)) {
    request.backoff_until = clock.if_ahead(decision.due + *backoff);
  }
  return request;
}

}  // namespace lifeboat
