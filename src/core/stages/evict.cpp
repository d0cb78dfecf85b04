// Gets the pods off the node. core/pods decides about each; this stage knows when they are all gone.

#include <algorithm>

#include "core/stages/stages.hpp"

namespace lifeboat::stages {
namespace {

// A drain with a cloud's deadline cannot be paused, so its pods give the reason that it waits.
void name_pods_held_by(const Hold& hold, Plan& plan) {
  for (const PodStep& step : plan.pods.steps) {
    plan.pods.blockers.push_back({.pod = step.pod->full_name(), .why = hold.message, .since = plan.window.started});
  }
}

void note_pods_left(Plan& plan, RequeueClock& clock) {
  const PodPlan& pods = plan.pods;
  std::vector<Blocker> blockers = pods.blockers;
  const std::size_t unnamed = blockers.size() - std::min(blockers.size(), max_listed);
  blockers.resize(blockers.size() - unnamed);
  plan.remaining = {.pods = pods.left.size(), .blockers = std::move(blockers), .more_blockers = unnamed};
  plan.progress.pods_gone.reset();
  plan.progress.finished.reset();
  if (const auto deadline = plan.window.deadline;
      deadline && !pods.left.empty() && clock.reached_or_requeue(*deadline) && plan.window.started < *deadline) {
    plan.progress.deadline_missed = true;
  }
}

}  // namespace

StageResult evict(const StageInput& input, Plan& plan) {
  Progress& progress = plan.progress;
  const auto& workload = input.snapshot.workload;
  if (!plan.drains()) {
    // A drain that these flags no longer call for stays where it was, until its notice ends.
    return plan.resolved.held == Action::Drain && !progress.pods_gone ? StageResult::Waiting : StageResult::Done;
  }
  if (workload) {
    plan.pods = plan_pods(plan.node, *workload, plan.window, input.clock);
    plan.has_asked_for_all_pods =
        plan.pods.steps.empty() &&
        std::ranges::none_of(workload->history->pods, [](const auto& each) { return each.second.has_pending(); });
    if (const auto& constraints = input.snapshot.constraints;
        plan.holds_pods_back && plan.resolved.has_cloud_deadline && constraints && constraints->unread_rules) {
      name_pods_held_by(*constraints->unread_rules, plan);
    }
    if (plan.holds_pods_back || plan.awaits_counts) {
      plan.pods.steps.clear();
    }
    if (plan.resolved.is_paused) {
      plan.pods.needing_room.clear();
    }
    plan.node.record->has_annotated_pods = plan.node.record->has_annotated_pods || !plan.pods.words.empty();
    // The first list of pods can be older than the cordon, and miss a pod that was bound in between.
    plan.needs_complete_workload = plan.pods.all_gone && !workload->is_complete;
    plan.pods.all_gone = plan.pods.all_gone && workload->is_complete;
  }
  if (plan.pods.all_gone) {
    progress.pods_gone = progress.pods_gone.value_or(input.clock.now());
  } else if (workload && !plan.needs_complete_workload) {
    note_pods_left(plan, input.clock);
  }
  return progress.pods_gone ? StageResult::Done : StageResult::Waiting;
}

}  // namespace lifeboat::stages
