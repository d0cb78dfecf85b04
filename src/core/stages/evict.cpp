#include <algorithm>
#include <ranges>

#include "core/stages/stages.hpp"

// Gets the pods off the node. core/pods decides about each; this stage knows when they are all gone.
namespace lifeboat::stages {
namespace {

constexpr Duration time_to_cordon_gang = 30s;
constexpr Duration time_between_looks_at_gang = 100ms;

PodPlan apply_holds(const StageInputs& inputs, const Preparation& prepared, bool holds_pods_back, PodPlan pods) {
  // A drain with a cloud's deadline cannot be paused, so its pods give the reason that it waits.
  if (const auto& constraints = inputs.snapshot.constraints;
      holds_pods_back && inputs.resolved.has_cloud_deadline && constraints && constraints->unread_rules) {
    for (const PodStep& step : pods.steps) {
      pods.blockers.push_back(
          {.pod = step.pod->full_name(), .why = constraints->unread_rules->message, .since = prepared.window.started});
    }
  }
  if (holds_pods_back) {
    pods.steps.clear();
    pods.not_replaced.clear();
    pods.past_rollout.clear();
    pods.gave_way.clear();
  }
  // A gang starts again as soon as one of its pods goes, and must find all of its nodes cordoned by then.
  if (!inputs.snapshot.uncordoned_gang_nodes.empty() && !inputs.resolved.is_urgent &&
      !inputs.clock.reached_or_requeue(prepared.window.started + time_to_cordon_gang)) {
    std::erase_if(pods.steps, [](const PodStep& step) { return !step.pod->gang.empty(); });
    inputs.clock.requeue_after(time_between_looks_at_gang);
  }
  if (inputs.resolved.is_paused) {
    pods.needing_room.clear();
  }
  return pods;
}

}  // namespace

Evictions evict(const StageInputs& inputs, const Preparation& prepared, Progress progress, bool holds_pods_back) {
  const auto& workload = inputs.snapshot.workload;
  if (!workload) {
    return {.progress = progress};
  }
  const EvictionWindow& window = prepared.window;
  PodPlan pods =
      plan_pods(inputs.node, *workload, window, inputs.clock, inputs.snapshot.surroundings, prepared.workloads);
  const bool has_asked_for_all_pods =
      pods.steps.empty() && !pods.holds_steps_back &&
      std::ranges::none_of(workload->history->pods, [](const auto& each) { return each.second.has_pending(); });
  pods = apply_holds(inputs, prepared, holds_pods_back, std::move(pods));
  // The first list of pods can be older than the cordon, and miss a pod that was bound in between.
  const bool needs_complete_workload = pods.all_gone && !workload->is_complete;
  pods.all_gone = pods.all_gone && workload->is_complete;

  Remaining remaining;
  if (pods.all_gone) {
    progress.pods_gone = progress.pods_gone.value_or(inputs.clock.now());
  } else if (!needs_complete_workload) {
    const auto named = pods.blockers | std::views::take(max_listed);
    remaining = {.pods = pods.left.size(),
                 .blockers = {named.begin(), named.end()},
                 .more_blockers = pods.blockers.size() - named.size()};
    const bool is_late = window.deadline && !pods.left.empty() && inputs.clock.reached_or_requeue(*window.deadline) &&
                         window.started < *window.deadline;
    progress = {.started = progress.started, .deadline_missed = progress.deadline_missed || is_late};
  }
  return {std::move(pods), progress, std::move(remaining), needs_complete_workload, has_asked_for_all_pods};
}

}  // namespace lifeboat::stages
