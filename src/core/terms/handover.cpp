#include "core/terms/handover.hpp"

#include <algorithm>
#include <functional>

#include "core/terms/cause.hpp"

namespace lifeboat {
namespace {

constexpr Duration max_timeout = 10s;
// A living evacuator can take 2 s past a pod's last safe moment to delete it.
constexpr Duration min_timeout = 3s;
// A blocked drain shows no sign of life, and what a webhook would answer now cannot be seen from outside.
constexpr Duration longest_silence = 10min;

// How pressing the work is that the holder has left undone.
enum class OverdueWork : std::uint8_t { None, Routine, Urgent };

// The action that the Node shows for the notice. Release 0.1 stores no cause.
Action stored_action(const Notice& notice, const Node& stored) {
  const Notice* known = stored.find_notice(notice.name);
  const Cause* cause = stored.terms() != nullptr ? stored.terms()->find_cause(notice.name) : nullptr;
  return known == nullptr ? Action::None : std::min(known->action, cause != nullptr ? cause->action : Action::Drain);
}

bool has_unanswered_notice(const HandoverInputs& subject) {
  return std::ranges::any_of(subject.resolved.causes, [&](const Notice& notice) {
    return stored_action(notice, subject.stored) < subject.resolved.terms.find_cause(notice.name)->action;
  });
}

bool only_cordons_for_ours(const HandoverInputs& subject, const EvacuatorPolicy& policy) {
  return subject.resolved.terms.action == Action::Drain &&
         std::ranges::any_of(subject.resolved.causes, [&](const Notice& notice) {
           return needs_own_drain(notice, policy) && stored_action(notice, subject.stored) == Action::Cordon;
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
OverdueWork overdue_work_of_pods(const HandoverInputs& subject, RequeueClock& clock) {
  const Remaining remaining = subject.stored.record ? subject.stored.record->remaining : Remaining{};
  std::size_t unexplained = 0;
  bool is_unblocked = false;
  for (const PodStep& step : subject.pods.steps) {
    const Pod& pod = *step.pod;
    if (pod.finished) {
      continue;
    }
    if (const auto forced_from = forcing_moment(pod, subject.window);
        forced_from && clock.reached_or_requeue(*forced_from)) {
      return OverdueWork::Urgent;
    }
    const auto blocker = std::ranges::find(remaining.blockers, pod.full_name(), &Blocker::pod);
    if (blocker == remaining.blockers.end() || blocker->reason == BlockReason::Wait ||
        blocker->reason == BlockReason::Replacement || blocker->reason == BlockReason::Room) {
      ++unexplained;
    } else if (blocker->reason == BlockReason::Budget && budgets_have_room(pod, *subject.workload)) {
      is_unblocked = true;
    }
  }
  for (const Blocker& own : subject.pods.blockers) {
    unexplained +=
        own.reason == BlockReason::Room && std::ranges::count(remaining.blockers, own.pod, &Blocker::pod) == 0 ? 1 : 0;
  }
  return is_unblocked || unexplained > remaining.more_blockers ? OverdueWork::Routine : OverdueWork::None;
}

OverdueWork overdue_work_of(const HandoverInputs& subject, RequeueClock& clock) {
  const Node& stored = subject.stored;
  const Node& wanted = subject.wanted;
  const auto is_off = [](const Node& node) { return node.record && node.record->machine_off; };
  if (has_unanswered_notice(subject) || (is_off(wanted) && !is_off(stored))) {
    return OverdueWork::Urgent;
  }
  const bool lags = stored.unschedulable != wanted.unschedulable ||
                    (stored.record && (!wanted.record || wanted.record->stage > stored.record->stage));
  return std::max(overdue_work_of_pods(subject, clock), lags ? OverdueWork::Routine : OverdueWork::None);
}

std::size_t mark_of_record(const Node& node) {
  return std::hash<std::string>()(node.record ? node.record->stored : "");
}

// It changes whenever the record does, or a pod is told to stop. A pod that arrives is nobody's progress.
std::size_t mark_of_progress(const HandoverInputs& subject) {
  std::size_t mark = mark_of_record(subject.stored);
  if (subject.workload != nullptr) {
    for (const Pod* pod : subject.workload->pods) {
      mark += pod->deletion ? std::hash<std::string>()(pod->uid) : 0;
    }
  }
  return mark;
}

bool has_stopped_working(const HandoverInputs& subject, TakeoverTimer& watch, RequeueClock& clock) {
  const OverdueWork overdue_work = overdue_work_of(subject, clock);
  const std::size_t mark = mark_of_progress(subject);
  const bool has_progressed = mark != watch.progress_mark;
  if (has_progressed) {
    watch.progress_mark = mark;
    watch.progress_seen = clock.now();
  }
  // An evacuator that holds its Lease is only slow, which matters only where a notice or a deadline would be missed.
  const bool counts = overdue_work == OverdueWork::Urgent ||
                      (overdue_work == OverdueWork::Routine && subject.liveness != Liveness::Alive);
  if (!counts || (has_progressed && overdue_work == OverdueWork::Routine)) {
    watch.overdue_since.reset();
  }
  if (!counts) {
    const bool is_stuck =
        subject.liveness != Liveness::Alive && !subject.pods.steps.empty() && !subject.window.deadline;
    return is_stuck && clock.reached_or_requeue(watch.progress_seen + longest_silence);
  }
  const Time since = watch.overdue_since.value_or(clock.now());
  watch.overdue_since = since;
  const auto deadline = overdue_work == OverdueWork::Urgent ? subject.window.soonest_end : std::nullopt;
  return clock.reached_or_requeue(
      since + (deadline ? std::clamp((*deadline - since) / 8, min_timeout, max_timeout) : max_timeout));
}

Handover against_holder(const HandoverInputs& subject, const EvacuatorPolicy& policy, TakeoverTimer& watch,
                        RequeueClock& clock) {
  const NodeOwner& holder = *subject.holder;
  // An agent runs on the node itself.
  const bool went_with_node =
      holder.evacuator.role == Role::Agent && subject.stored.readiness == Readiness::Unreachable;
  if (holder.has_left || subject.liveness == Liveness::Gone || (went_with_node && policy.self.role != Role::Agent)) {
    return Handover::HolderGone;
  }
  if (holder.evacuator.role == Role::Command && policy.self.role != Role::Command) {
    return Handover::FromCommand;
  }
  if (only_cordons_for_ours(subject, policy)) {
    return Handover::HolderOnlyCordons;
  }
  if (watch.stepping_in_on == mark_of_record(subject.stored) || has_stopped_working(subject, watch, clock)) {
    watch.stepping_in_on = mark_of_record(subject.stored);
    return Handover::HolderIdle;
  }
  return Handover::StandBy;
}

}  // namespace

Handover decide_handover(const HandoverInputs& subject, const EvacuatorPolicy& policy, TakeoverTimer& watch,
                         RequeueClock& clock) {
  if (policy.cordon_only && subject.resolved.terms.action == Action::Drain) {
    return Handover::StandBy;  // It may neither evict nor soften another's terms.
  }
  if (subject.holder == nullptr || subject.holder->evacuator.is(policy.self)) {
    watch = {};
    return subject.holder == nullptr ? Handover::Unclaimed : Handover::AlreadyOurs;
  }
  return against_holder(subject, policy, watch, clock);
}

}  // namespace lifeboat
