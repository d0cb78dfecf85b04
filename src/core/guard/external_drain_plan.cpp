#include "core/guard/external_drain_plan.hpp"

#include <algorithm>
#include <utility>

#include "core/guard/drainers.hpp"
#include "core/pods/workload_history.hpp"

namespace lifeboat {
namespace {

// A drainer's every try would otherwise be a write to the Node.
constexpr Duration time_between_updates = 10s;
// The replica that has let a pod through has stored that by then.
constexpr Duration time_to_store_answer = 2s;
// A pod that is this long past its grace period no longer keeps the drain going.
constexpr Duration longest_overstay = 1min;

void advance(Time& last_asked, Time time) {
  if (time >= last_asked + time_between_updates) {
    last_asked = time;
  }
}

void add_entry(ExternalDrain& drain, HeldEviction entry) {
  HeldEviction* known = find_by(drain.held, entry.uid, &HeldEviction::uid);
  if (known == nullptr) {
    if ((entry.end.empty() || is_unprotected(entry)) && drain.held.size() < max_held_evictions) {
      drain.held.push_back(std::move(entry));
    }
    return;
  }
  if (entry.last_asked < known->last_asked + (known->is_abandoned() ? time_between_updates : 0s)) {
    return;
  }
  if (entry.is_second_attempt == known->is_second_attempt) {
    entry.since = std::min(entry.since, known->since);
    entry.not_replaced = known->not_replaced;
  }
  const Time asked = std::exchange(entry.last_asked, known->last_asked);
  if (entry != *known) {
    *known = std::move(entry);
    known->last_asked = asked;
  }
  advance(known->last_asked, asked);
}

bool is_to_go(const Pod& pod) { return !pod.from_daemon_set && !pod.mirror && !pod.finished; }

void abandon(HeldEviction& entry) {
  entry.end = hold_end::abandoned;
  entry.why.clear();
  entry.not_replaced.clear();
}

// Returns whether the entry is still of use.
bool follow_entry(HeldEviction& entry, bool is_marked, const DrainObservations& seen, const GuardPolicy& policy,
                  RequeueClock& clock) {
  const Pod* const* pod = find_by(seen.pods, entry.uid, &Pod::uid);
  if (pod == nullptr || !(*pod)->is_living()) {
    const Departure* departure =
        find_pointer(seen.departures, [&](const Departure& each) { return each.pod.uid == entry.uid; });
    return departure != nullptr && !clock.reached_or_requeue(departure->time + time_to_store_answer);
  }
  // A drainer that has come back once may do so again, and should then find the replacement Ready.
  const Time kept_until = std::max(entry.last_asked + longest_retry_interval,
                                   entry.is_second_attempt ? entry.since + policy.max_hold : Time{});
  if (!is_marked || clock.reached_or_requeue(kept_until)) {
    abandon(entry);
  }
  return is_marked || (*pod)->annotations.contains(drain_annotation::leave_by);
}

void note_moved_pods(ExternalDrain& drain, const Node& node, DrainObservations& seen, Time now) {
  DrainHistory& history = drain.history;
  std::vector<const Pod*> living = seen.pods;
  std::erase_if(living, [](const Pod* each) { return !is_to_go(*each) || each->deletion; });
  std::vector<const Pod*> all = living;
  RemovalHistory removals;
  for (const Departure& each : seen.departures) {
    all.push_back(&each.pod);
    const HurtPod hurt = harm_of_removal(each.pod, Method::Evict, each.grace, {}, {}, each.time);
    history.add(hurt.harms.any() ? HurtPods{{each.pod.full_name(), hurt}} : HurtPods{});
    const auto id = workload_id_of(each.pod);
    if (id && id->is_job()) {
      removals.evicted_of_jobs[*id].push_back(each.pod.name);
    } else if (id && each.was_last_serving) {
      seen.surroundings.workloads[*id].last_downtime = {.node_name = node.name,
                                                        .began = std::clamp(each.time, drain.began(), now)};
    }
  }
  history.pods = std::max(history.pods, all.size());
  note_workloads(history.workloads, all, removals);
  note_workloads(history.workloads, living, removals);
}

void note_unprotected(ExternalDrain& drain, const DrainObservations& seen) {
  for (const Departure& each : seen.departures) {
    const HeldEviction* entry = drain.find_held(each.pod.uid);
    const auto id = entry != nullptr && is_unprotected(*entry) ? workload_id_of(each.pod) : std::nullopt;
    if (WorkloadHistory* workload = id ? find_by(drain.history.workloads, *id, &WorkloadHistory::id) : nullptr) {
      set_if_empty(workload->gave_way, entry->why);
    }
  }
}

// Returns since when no pod has been leaving, or nothing while the drain goes on.
std::optional<Time> note_progress(ExternalDrain& drain, bool is_marked, const DrainObservations& seen,
                                  RequeueClock& clock) {
  DrainHistory& history = drain.history;
  const auto left =
      static_cast<std::size_t>(std::ranges::count_if(seen.pods, [](const Pod* each) { return is_to_go(*each); }));
  const bool is_stopping = std::ranges::any_of(seen.pods, [&](const Pod* each) {
    return is_to_go(*each) && each->deletion && !clock.reached_or_requeue(each->deletion->due + longest_overstay);
  });
  const Time silent_from = drain.last_asked + longest_retry_interval;
  const bool is_asking = is_marked && !clock.reached_or_requeue(silent_from);
  if (drain.is_drained() && (!is_asking || drain.last_asked <= history.at(Stage::Act))) {
    drain.pods_left = 0;
    drain.has_stopped = false;
    return history.at(Stage::Act);
  }
  drain.pods_left = left;
  history.at(Stage::Detach) = history.at(Stage::Act) =
      left == 0 ? std::optional(history.at(Stage::Act).value_or(clock.now())) : std::nullopt;
  drain.has_stopped = left > 0 && !is_asking && (!is_stopping || drain.has_stopped);
  return drain.has_stopped ? std::optional(std::min(silent_from, clock.now())) : history.at(Stage::Act);
}

bool has_settled(const WorkloadHistory& workload, const Surroundings& surroundings, RequeueClock& clock) {
  const WorkloadView* view = find_value(surroundings.workloads, workload.id);
  if (view == nullptr || workload.moved == 0 || workload.id.is_job()) {
    return true;
  }
  const std::int64_t before = workload.ready_before.value_or(workload.ready_pods);
  return std::ranges::count_if(view->replicas, [&](const Pod* each) { return view->is_available(*each, clock); }) >=
         std::min(before, view->wanted().value_or(before));
}

void note_settling_after(std::optional<Time> over, ExternalDrain& drain, const Surroundings& surroundings,
                         const GuardPolicy& policy, RequeueClock& clock) {
  DrainHistory& history = drain.history;
  if (!over) {
    history.at(Stage::Settle).reset();
    drain.is_busy = true;
    return;
  }
  for (WorkloadHistory& each : history.workloads) {
    each.has_event = each.has_event || each.moved > 0;
  }
  if (!drain.is_busy) {
    return;
  }
  if (std::ranges::all_of(history.workloads,
                          [&](const WorkloadHistory& each) { return has_settled(each, surroundings, clock); })) {
    const bool has_moved = std::ranges::any_of(history.workloads, &WorkloadHistory::is_affected);
    history.at(Stage::Settle) = has_moved ? std::optional(clock.now()) : std::nullopt;
    drain.is_busy = false;
  } else if (clock.reached_or_requeue(*over + policy.settle_timeout)) {
    history.is_unsettled = policy.settle_timeout > 0s;
    drain.is_busy = false;
  }
}

// A node can write its own record, and a time that is still to come would keep it busy until then.
void limit_times(ExternalDrain& drain, Time now) {
  const auto limit = [now](Time& time) { time = time > now + (2 * unnoticed_skew) ? now : time; };
  limit(drain.last_asked);
  for (std::optional<Time>& each : drain.history.reached) {
    each ? limit(*each) : void();
  }
  for (HeldEviction& each : drain.held) {
    limit(each.since);
    limit(each.last_asked);
  }
}

}  // namespace

bool is_unprotected(const HeldEviction& entry) { return !entry.end.empty() && !entry.why.empty(); }

void add_answer(std::optional<ExternalDrain>& drain, const Node& node, const AnsweredEviction& answer) {
  const Time time = answer.entry.last_asked;
  if (!drain) {
    drain = {.user = excerpt(answer.user, 200),
             .tool = std::string(drainer_of(node).value_or(Drainer{}).tool),
             .asking_since = time,
             .last_asked = time};
    drain->history.at(Stage::Cordon) = drain->history.at(Stage::Prepare) = time;
  }
  if (time >= drain->last_asked + longest_retry_interval) {
    drain->asking_since = time;
    drain->has_stopped = false;
  }
  advance(drain->last_asked, time);
  add_entry(*drain, answer.entry);
}

std::optional<ExternalDrain> follow_external_drain(ExternalDrain drain, const Node& node, DrainObservations seen,
                                                   const GuardPolicy& policy, RequeueClock& clock) {
  const Time now = clock.now();
  const bool is_marked = drainer_of(node).has_value();
  limit_times(drain, now);
  // Two replicas can answer a drain's first evictions, and the later one be the first to store that.
  std::erase_if(seen.departures,
                [&](const Departure& each) { return each.time + time_to_store_answer < drain.began(); });
  // A drain of ours keeps a history of its own, and no pod is to be in both.
  if (drain.is_evicting() && !node.is_being_drained()) {
    note_moved_pods(drain, node, seen, std::max(now, drain.began()));
  }
  note_unprotected(drain, seen);
  std::vector<HeldEviction> kept;
  for (HeldEviction& each : drain.held) {
    if (follow_entry(each, is_marked, seen, policy, clock)) {
      kept.push_back(std::move(each));
    }
  }
  drain.held = std::move(kept);
  const auto over = note_progress(drain, is_marked, seen, clock);
  if (drain.is_busy || drain.is_drained()) {
    observe_workloads(drain.history.workloads, seen.surroundings, node,
                      {.started = drain.began(), .pods_gone = over, .finished = over}, clock);
    drain.history.add(harms_in(drain.history.workloads, now));
  }
  note_settling_after(over, drain, seen.surroundings, policy, clock);
  return is_marked || drain.is_busy || !drain.held.empty() ? std::optional(std::move(drain)) : std::nullopt;
}

bool has_told_pods_to_leave(const Node& node) {
  return node.external_drain && !node.is_being_drained() &&
         std::ranges::count(node.external_drain->held, BlockReason::Wait, &HeldEviction::reason) > 0;
}

ExternalDrain abandon_external_drain(ExternalDrain drain, RequeueClock& clock) {
  limit_times(drain, clock.now());
  if (clock.reached_or_requeue(drain.last_asked + longest_retry_interval)) {
    std::ranges::for_each(drain.held, abandon);
    drain.has_stopped = !drain.is_drained();
    drain.is_busy = false;
  }
  return drain;
}

std::optional<ExternalDrain> close_external_drain(ExternalDrain drain, const Node& node, RequeueClock& clock) {
  drain = abandon_external_drain(std::move(drain), clock);
  // Until then another replica, or another install, may still be guarding it.
  if (clock.now() < drain.last_asked + longest_retry_interval) {
    return drain;
  }
  drain.held.clear();
  return drainer_of(node) ? std::optional(std::move(drain)) : std::nullopt;
}

}  // namespace lifeboat
