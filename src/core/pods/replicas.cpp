#include "core/pods/replicas.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lifeboat {
namespace {

// Where nothing says how many pods an owner wants, one that has made no further pod by then wants no more.
constexpr Duration time_to_replace = 30s;
// No watch tells when a read begins to fail.
constexpr Duration time_between_reads = 1s;

struct Replicas {
  std::int64_t available = 0;
  std::int64_t needed = 0;
  bool is_changing = false;  // Some of its pods are starting or stopping.
  std::string why;
};

Replicas count_replicas(const MovedWorkload& moved, const WorkloadView& view, Time drain_began, RequeueClock& clock) {
  Replicas replicas{.why = view.owner != nullptr ? view.owner->failure : ""};
  std::int64_t living = 0;
  std::int64_t unready_before = 0;
  for (const Pod* pod : view.replicas) {
    const bool is_available = view.is_available(*pod, clock);
    replicas.available += is_available ? 1 : 0;
    replicas.is_changing =
        replicas.is_changing || (!is_available && !pod->finished && (!pod->deletion || moved.id.is_gang()));
    if (!pod->is_living() || view.evicting.contains(pod->uid)) {
      continue;
    }
    ++living;
    // These times are cut to the second.
    unready_before += !pod->ready && pod->ready_since.value_or(pod->created) + 1s <= drain_began ? 1 : 0;
    if (!is_available && (replicas.why.empty() || pod->node_name.empty())) {
      const std::string_view otherwise = pod->ready ? "has not been Ready for minReadySeconds" : "is not Ready";
      replicas.why = fmt::format("pod {} {}", pod->name, pod->why_unready.empty() ? otherwise : pod->why_unready);
    }
  }
  const std::int64_t before =
      std::max(moved.ready_before.value_or(view.wanted().value_or(living) - unready_before), moved.pods);
  replicas.needed = std::min(before, view.wanted().value_or(before));
  return replicas;
}

// Nothing once it has settled.
std::optional<AwaitedWorkload> look_at(const MovedWorkload& moved, const WorkloadView& view, const Settling& settling,
                                       RequeueClock& clock) {
  if (view.known < WorkloadDetail::Replicas) {
    return AwaitedWorkload{moved.id.text(), 0, std::max(moved.ready_before.value_or(0), moved.pods),
                           "it cannot be read: " + excerpt(view.read_error)};
  }
  Replicas replicas = count_replicas(moved, view, settling.drain_began.value_or(Time{}), clock);
  if (replicas.available >= replicas.needed ||
      (!view.wanted() && !replicas.is_changing && clock.reached_or_requeue(*settling.since + time_to_replace))) {
    return std::nullopt;
  }
  return AwaitedWorkload{moved.id.text(), replicas.available, replicas.needed, std::move(replicas.why)};
}

}  // namespace

std::optional<WorkloadId> settling_id_of(const Pod& pod) {
  auto id = pod.gang.empty() || pod.is_unmanaged() ? workload_id_of(pod) : gang_id_of(pod);
  return id && id->kind != "Job" ? std::move(id) : std::nullopt;
}

void note_moved(Settling& settling, const std::vector<const Pod*>& leaving) {
  std::map<WorkloadId, std::int64_t> counts;
  for (const Pod* pod : leaving) {
    if (auto id = pod->is_serving() ? settling_id_of(*pod) : std::nullopt) {
      ++counts[std::move(*id)];
    }
  }
  for (const auto& [id, pods] : counts) {
    if (std::ranges::count(settling.workloads, id, &MovedWorkload::id) == 0 &&
        settling.workloads.size() < max_workloads) {
      settling.workloads.push_back({.id = id, .pods = pods});
    }
  }
}

WantedWorkloads wanted_for(const Settling& settling) {
  WantedWorkloads wanted;
  for (const MovedWorkload& each : settling.workloads) {
    wanted[each.id] = WorkloadDetail::Replicas;
  }
  return wanted;
}

Settling follow_settling(Settling settling, const WorkloadViews& views, RequeueClock& clock) {
  if (!settling.is_open()) {
    return settling;
  }
  for (const MovedWorkload& each : settling.workloads) {
    const WorkloadView* view = find_value(views, each.id);
    if (view != nullptr && view->known < WorkloadDetail::Replicas) {
      clock.requeue_after(time_between_reads);
    }
    if (view == nullptr || (view->known < WorkloadDetail::Replicas && view->read_error.empty())) {
      return settling;
    }
  }
  std::vector<AwaitedWorkload> awaited;
  std::vector<MovedWorkload> unsettled;
  for (const MovedWorkload& each : settling.workloads) {
    if (auto news = look_at(each, views.at(each.id), settling, clock)) {
      unsettled.push_back(each);
      awaited.push_back(std::move(*news));
    }
  }
  if (unsettled.empty()) {
    return {};
  }
  awaited.resize(std::min(awaited.size(), max_listed));
  if (awaited != settling.awaited || !settling.as_of) {
    settling.as_of = clock.now();
  }
  settling.workloads = std::move(unsettled);
  settling.awaited = std::move(awaited);
  settling.is_followed = true;
  settling.has_timed_out = !settling.holds_slot(clock);
  return settling;
}

}  // namespace lifeboat
