#include "core/terms/handover.hpp"

#include <algorithm>
#include <functional>

#include "core/model/ownership.hpp"
#include "core/terms/resolved_terms.hpp"

namespace lifeboat {
namespace {

// The action that the Node shows for the notice.
Action stored_action(const Notice& notice, const Node& stored) {
  const Notice* known = stored.find_notice(notice.name);
  const Cause* cause = stored.terms() != nullptr ? stored.terms()->find_cause(notice.name) : nullptr;
  return known == nullptr ? Action::None : std::min(known->action, cause != nullptr ? cause->action : Action::Drain);
}

bool has_unanswered_notice(const HandoverInputs& inputs) {
  return std::ranges::any_of(inputs.resolved.causes, [&](const Notice& notice) {
    return stored_action(notice, inputs.stored) < inputs.resolved.terms.find_cause(notice.name)->action;
  });
}

bool only_cordons_for_ours(const HandoverInputs& inputs, const EvacuatorPolicy& policy) {
  return inputs.resolved.terms.action == Action::Drain &&
         std::ranges::any_of(inputs.resolved.causes, [&](const Notice& notice) {
           return needs_own_drain(notice, policy) && stored_action(notice, inputs.stored) == Action::Cordon;
         });
}

bool budgets_have_room(const Pod& pod, const PodSnapshot& workload) {
  const auto known = workload.budgets.find(pod.namespace_name);
  return known != workload.budgets.end() &&
         std::ranges::count_if(known->second, [&](const Budget* budget) { return budget->covers(pod); }) <= 1 &&
         std::ranges::all_of(known->second, [&](const Budget* budget) {
           return !budget->covers(pod) || budget->exempts(pod) || budget->disruptions_allowed > 0;
         });
}

// This process has asked for nothing yet, so its steps are all the pods that are due. The record may excuse them.
OverdueWork overdue_work_of_pods(const HandoverInputs& inputs, RequeueClock& clock) {
  const Remaining remaining = inputs.stored.record ? inputs.stored.record->remaining : Remaining{};
  std::size_t unexplained = 0;
  bool is_unblocked = false;
  for (const PodStep& step : inputs.pods.steps) {
    const Pod& pod = *step.pod;
    if (pod.finished) {
      continue;
    }
    if (const auto forced_from = forcing_moment(pod, inputs.window);
        forced_from && clock.reached_or_requeue(*forced_from)) {
      return OverdueWork::Urgent;
    }
    const auto blocker = std::ranges::find(remaining.blockers, pod.full_name(), &Blocker::pod);
    if (blocker == remaining.blockers.end() || blocker->reason == BlockReason::Wait ||
        blocker->reason == BlockReason::Replacement || blocker->reason == BlockReason::Room) {
      ++unexplained;
    } else if (blocker->reason == BlockReason::Budget && budgets_have_room(pod, *inputs.workload)) {
      is_unblocked = true;
    }
  }
  for (const Blocker& own : inputs.pods.blockers) {
    unexplained +=
        own.reason == BlockReason::Room && std::ranges::count(remaining.blockers, own.pod, &Blocker::pod) == 0 ? 1 : 0;
  }
  if (is_unblocked || unexplained > remaining.more_blockers) {
    return OverdueWork::Routine;
  }
  // A blocked drain shows no sign of life, and what a webhook would answer now cannot be seen from outside.
  return inputs.pods.steps.empty() || inputs.window.deadline ? OverdueWork::None : OverdueWork::Slow;
}

OverdueWork overdue_work_of(const HandoverInputs& inputs, RequeueClock& clock) {
  const Node& stored = inputs.stored;
  const Node& wanted = inputs.wanted;
  const auto is_off = [](const Node& node) { return node.record && node.record->machine_off; };
  if (has_unanswered_notice(inputs) || (is_off(wanted) && !is_off(stored))) {
    return OverdueWork::Urgent;
  }
  const bool lags = stored.unschedulable != wanted.unschedulable ||
                    (stored.record && (!wanted.record || wanted.record->stage > stored.record->stage));
  return std::max(overdue_work_of_pods(inputs, clock), lags ? OverdueWork::Routine : OverdueWork::None);
}

std::size_t hash_of_record(const Node& node) {
  return std::hash<std::string>()(node.record ? node.record->stored : "");
}

// It changes whenever the record does, or a pod is told to stop. A pod that arrives is nobody's progress.
std::size_t hash_of_progress(const HandoverInputs& inputs) {
  std::size_t hash = hash_of_record(inputs.stored);
  if (inputs.workload != nullptr) {
    for (const Pod* pod : inputs.workload->pods) {
      hash += pod->deletion ? std::hash<std::string>()(pod->uid) : 0;
    }
  }
  return hash;
}

}  // namespace

Handover decide_handover(const Node& node, const NodeOwner* holder, Liveness liveness, const HandoverMemory& memory,
                         const EvacuatorPolicy& policy) {
  if (holder == nullptr || holder->evacuator.is(policy.self)) {
    return holder == nullptr ? Handover::Unclaimed : Handover::AlreadyOurs;
  }
  // An agent runs on the node itself.
  const bool went_with_node = holder->evacuator.role == Role::Agent && node.readiness == Readiness::Unreachable;
  if (holder->has_left || liveness == Liveness::Gone || (went_with_node && policy.self.role != Role::Agent)) {
    return Handover::HolderGone;
  }
  if (holder->evacuator.role == Role::Command && policy.self.role != Role::Command) {
    return Handover::FromCommand;
  }
  return memory.record_hash == hash_of_record(node) ? memory.pending : Handover::StandBy;
}

HandoverMemory watch_holder(const HandoverInputs& inputs, const EvacuatorPolicy& policy, HandoverMemory memory,
                            RequeueClock& clock) {
  const OthersWork work{.owner = inputs.liveness,
                        .overdue = overdue_work_of(inputs, clock),
                        .progress = hash_of_progress(inputs),
                        .deadline = inputs.window.soonest_end};
  memory.record_hash = hash_of_record(inputs.stored);
  memory.pending = may_take_over(work, memory.timer, clock) ? Handover::HolderIdle : Handover::StandBy;
  if (only_cordons_for_ours(inputs, policy)) {
    memory.pending = Handover::HolderOnlyCordons;
  }
  return memory;
}

}  // namespace lifeboat
