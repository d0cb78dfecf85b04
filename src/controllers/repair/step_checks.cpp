#include "controllers/repair/step_checks.hpp"

#include <set>

#include "core/base/assert.hpp"
#include "providers/registry/step_call.hpp"

namespace lifeboat::repair {

providers::StepRequest request_for_step(const RepairDecision& decision, const Step& step) {
  const RepairPolicy& policy = *decision.policy;
  return {.step = step,
          .node = *decision.candidate->node,
          .pods_remain = decision.candidate->drain_state.phase != DrainState::Phase::Cleared,
          .may_go_unreplaced = policy.terminates_ungrouped,
          .is_check_only = policy.observes,
          .policy = policy.name,
          .policy_uid = policy.uid};
}

void StepChecks::describe(RepairCandidate& candidate) const {
  const auto found = entries_.find(candidate.node->name);
  if (found != entries_.end() && found->second.node_uid == candidate.node->uid) {
    candidate.check = found->second.answer ? &*found->second.answer : nullptr;
    candidate.lacks_reboot_job = found->second.lacks_reboot_job;
  }
}

// An answer is kept only while a repair rests on it. One that begins later is looked into afresh.
void StepChecks::follow(const RepairPlan& plan, RequeueClock& clock) {
  std::set<std::string_view> needed;
  for (const RepairDecision& decision : plan.nodes) {
    if (decision.to_check != nullptr || decision.notice || decision.phase == RepairDecision::Phase::Observed) {
      needed.insert(decision.candidate->node->name);
    }
    if (decision.to_check != nullptr) {
      ask(decision, clock);
    }
  }
  std::erase_if(entries_, [&](const auto& entry) { return !entry.second.is_asking && !needed.contains(entry.first); });
}

void StepChecks::ask(const RepairDecision& decision, RequeueClock& clock) {
  Entry& entry = entries_[decision.candidate->node->name];
  const Instant now = services_.loop.now();
  if (entry.is_asking) {
    return;
  }
  if (entry.answer && entry.answer->step == decision.to_check->name() && now < entry.next) {
    clock.reached_or_requeue(clock.now() + std::chrono::ceil<Duration>(entry.next - now));
    return;
  }
  providers::StepProvider* provider = router_.of(*decision.to_check, decision.candidate->owner);
  assert_that(provider != nullptr, "only a step that someone can take is looked into");
  providers::StepRequest order = request_for_step(decision, *decision.to_check);
  order.is_check_only = order.is_check_only || !services_.effects.permit_silently();
  entry.is_asking = true;
  tasks_.spawn(check(*provider, std::move(order)));
}

Task<> StepChecks::check(providers::StepProvider& provider, providers::StepRequest order) {
  StepCheck answer = co_await providers::confirm_step(services_.loop, provider, order);
  answer.step = order.step.name();
  Entry& entry = entries_[order.node.name];
  if (entry.node_uid != order.node.uid) {
    entry = {.node_uid = order.node.uid};
  }
  entry.is_asking = false;
  entry.next = services_.loop.now() + entry.pauses.next(services_.loop);
  entry.lacks_reboot_job = traits_of(order.step.kind).reboots ? answer.lacks_reboot_job : entry.lacks_reboot_job;
  entry.answer = std::move(answer);
  on_answer_();
}

}  // namespace lifeboat::repair
