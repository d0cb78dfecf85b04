// Gets the pods off the node. core/pods decides about each; this stage knows when they are all gone.

#include <algorithm>

#include "core/stages/stages.hpp"

namespace lifeboat::stages {
namespace {

bool is_refusal(const Blocker& blocker) {
  return blocker.reason == BlockReason::Budget || blocker.reason == BlockReason::Refused;
}

bool awaits_first_answer(const Pod& pod, const Workload& workload, const PodPlan& pods) {
  const auto history = workload.history->pods.find(pod.uid);
  const Attempts eviction = history == workload.history->pods.end() ? Attempts{} : history->second.eviction;
  return !eviction.outcome && (eviction.pending || std::ranges::count(pods.steps, &pod, &PodStep::pod) > 0);
}

// A process that carries a drain on has been refused nothing yet. What is stored stands until it knows as much, so that
// a restart neither hides a blocked pod nor resets the time for which it has been blocked.
std::vector<Blocker> blockers_with_stored_refusals(const Plan& plan, const Workload& workload) {
  std::vector<Blocker> blockers = plan.pods.blockers;
  if (!plan.node.record) {
    return blockers;
  }
  for (const Blocker& stored : plan.node.record->remaining.blockers) {
    const auto found = std::ranges::find(workload.pods, stored.pod, &Pod::full_name);
    if (!is_refusal(stored) || found == workload.pods.end() || (*found)->deletion ||
        stored.since < std::max((*found)->created, plan.window.started)) {
      continue;
    }
    const Pod& pod = **found;
    const auto fresh = std::ranges::find(blockers, stored.pod, &Blocker::pod);
    if (fresh == blockers.end() && awaits_first_answer(pod, workload, plan.pods)) {
      blockers.insert(std::ranges::find_if(blockers, [&](const Blocker& each) { return each.pod > stored.pod; }),
                      stored);
    } else if (fresh != blockers.end() && fresh->reason == stored.reason && fresh->since > stored.since) {
      const bool knows_less = stored.reason == BlockReason::Budget && !workload.budgets.contains(pod.namespace_name);
      fresh->why = knows_less ? stored.why : fresh->why;
      fresh->since = stored.since;
    }
  }
  return blockers;
}

void note_pods_left(Plan& plan, const Workload& workload, Moment& moment) {
  const PodPlan& pods = plan.pods;
  std::vector<Blocker> blockers = blockers_with_stored_refusals(plan, workload);
  const std::size_t unnamed = blockers.size() - std::min(blockers.size(), most_named);
  blockers.resize(blockers.size() - unnamed);
  plan.remaining = {.pods = pods.remaining, .blockers = std::move(blockers), .more_blockers = unnamed};
  plan.progress.pods_gone.reset();
  plan.progress.finished.reset();
  if (const auto deadline = plan.window.deadline;
      deadline && pods.remaining > 0 && moment.has_reached(*deadline) && plan.window.started < *deadline) {
    plan.progress.deadline_missed = true;
  }
}

}  // namespace

StageResult evict(const StageInput& input, Plan& plan) {
  Progress& progress = plan.progress;
  const auto& workload = input.situation.workload;
  if (!plan.drains()) {
    // A drain that these flags no longer call for stays where it was, until its notice ends.
    return plan.verdict.held == Action::Drain && !progress.pods_gone ? StageResult::Waiting : StageResult::Done;
  }
  if (workload) {
    plan.pods = plan_pods(plan.node, *workload, plan.window, input.moment);
    // The first list of pods can be older than the cordon, and miss a pod that was bound in between.
    plan.needs_complete_workload = plan.pods.all_gone && !workload->is_complete;
    plan.pods.all_gone = plan.pods.all_gone && workload->is_complete;
  }
  if (plan.pods.all_gone) {
    progress.pods_gone = progress.pods_gone.value_or(input.moment.now());
  } else if (workload && !plan.needs_complete_workload) {
    note_pods_left(plan, *workload, input.moment);
  }
  return progress.pods_gone ? StageResult::Done : StageResult::Waiting;
}

}  // namespace lifeboat::stages
