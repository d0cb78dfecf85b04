#include "core/pods/rollout.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lifeboat {
namespace {

using Verdict = RolloutVerdict::Move;

// Long enough for one process to see another's eviction, although the times that both go by are cut to the second.
constexpr Duration time_between_processes = 2s;

constexpr Duration time_to_retry_creation = 30s;

// Processes cannot see each other's requests. So each lets room go unused for a time of its own before it takes it.
bool yields_to_other_process(const RolloutInputs& inputs, const EvictionWindow& window, RequeueClock& clock) {
  std::set<std::string_view> rivals;
  Time since = window.started;
  for (const Pod* each : inputs.view.replicas) {
    if (inputs.view.is_available(*each, clock)) {
      since = std::max(since, each->ready_time() + inputs.view.owner->min_ready);
    }
    if (each->is_serving() && inputs.surroundings.nodes_of_others.contains(each->node_name)) {
      rivals.insert(each->node_name);
    }
  }
  const auto ahead = std::distance(rivals.begin(), rivals.lower_bound(inputs.pod.node_name));
  return !rivals.empty() &&
         !clock.reached_or_requeue(std::min(since, clock.now()) + ((ahead + 1) * time_between_processes)) &&
         since <= clock.now();
}

// Each eviction that a rollout's limit allows, on any node, leads to a new pod.
Time last_progress(const WorkloadView& view, const EvictionWindow& window) {
  Time latest = window.started;
  std::ranges::for_each(view.replicas, [&](const Pod* each) { latest = std::max(latest, each->created); });
  return latest;
}

// The Node that had an earlier drain's count may be gone. A pod that had yet to start is then taken for its
// replacement, until it serves.
std::int64_t count_serving_or_starting(const WorkloadView& view, const EvictionWindow& window, RequeueClock& clock) {
  return std::ranges::count_if(view.replicas, [&](const Pod* each) {
    const bool is_starting =
        each->pending || (each->created <= window.started && view.were_pending.contains(each->uid));
    return view.is_serving(*each) ||
           (is_starting && each->is_living() && !clock.reached_or_requeue(each->created + longest_start));
  });
}

// A pod that has found no node for that long is not waited for. But its workload is short of it, and should be told.
RolloutVerdict unless_short_for_long(const RolloutInputs& inputs, std::int64_t available, std::int64_t before,
                                     Time now) {
  const WorkloadView& view = inputs.view;
  const auto is_stuck = [&](const Pod* each) {
    return each->is_living() && each->node_name.empty() && each->created + longest_start <= now;
  };
  const std::int64_t whole =
      std::min(view.wanted().value_or(0), before + std::ranges::count_if(view.replicas, is_stuck));
  const std::int64_t must_stay = whole - *view.owner->max_unavailable;
  if (whole == before || must_stay <= 0 || must_stay < available) {
    return {};
  }
  return {.move = Verdict::GiveWay,
          .why = fmt::format("pod {} has found no node for over {}",
                             (*std::ranges::find_if(view.replicas, is_stuck))->name, format_duration(longest_start))};
}

}  // namespace

RolloutVerdict judge_rollout(const RolloutInputs& inputs, const EvictionWindow& window, RequeueClock& clock) {
  const WorkloadView& view = inputs.view;
  if (view.owner == nullptr || !view.owner->max_unavailable) {
    return {};
  }
  // Pods that were down before any drain began are not the drains' loss, or such a workload could never be moved.
  const std::int64_t before =
      std::min(view.wanted().value_or(0),
               std::max({inputs.ready_before, view.ready_before, count_serving_or_starting(view, window, clock)}));
  const std::int64_t must_stay = before - *view.owner->max_unavailable;
  const std::int64_t available =
      std::ranges::count_if(view.replicas, [&](const Pod* each) { return view.is_available(*each, clock); }) -
      inputs.going;
  if (must_stay <= 0 || available > must_stay) {
    return must_stay > 0 && yields_to_other_process(inputs, window, clock)
               ? RolloutVerdict{.move = Verdict::Wait}
               : unless_short_for_long(inputs, available, before, clock.now());
  }
  const auto why_not = [&](bool may_get_node) {
    return view.awaits_node || inputs.going > 0
               ? ""
               : why_none_will_run(view, inputs.pod.node_name, window.started, may_get_node, clock);
  };
  if (std::string why = why_not(inputs.may_get_node.value_or(true)); !why.empty()) {
    return {.move = Verdict::GiveWay, .why = std::move(why)};
  }
  const Time progress = last_progress(view, window);
  // An eviction frees the quota that the replacement needs, but only once the pod has gone.
  if (!view.owner->failure.empty() &&
      std::ranges::all_of(view.replicas, [&](const Pod* each) { return view.is_serving(*each) || each->finished; }) &&
      clock.reached_or_requeue(progress + inputs.pod.grace + time_to_retry_creation)) {
    return {.move = Verdict::GiveWay, .why = "its controller cannot make a replacement: " + view.owner->failure};
  }
  if (clock.reached_or_requeue(progress + window.rollout_timeout)) {
    return {.move = Verdict::GiveWay,
            .why = fmt::format("no replacement was available within {}", format_duration(window.rollout_timeout))};
  }
  return {.move = Verdict::Wait,
          .why = fmt::format("{} has {} of {} pods available, and its update strategy lets {} be down at a time",
                             workload_of(inputs.pod), available, before, *view.owner->max_unavailable),
          .depends_on_autoscaler = !inputs.may_get_node && !why_not(false).empty()};
}

}  // namespace lifeboat
