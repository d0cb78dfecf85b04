#include "core/pods/replicas.hpp"

#include <algorithm>

#include "core/model/record.hpp"
#include "core/pods/replacement.hpp"

namespace lifeboat {
namespace {

// Where nothing says how many pods an owner wants, one that has made no further pod by then wants no more.
constexpr Duration time_to_replace = 30s;

std::int64_t needed_of(const MovedWorkload& moved, const Replicas& replicas) {
  const std::int64_t all = replicas.wanted.value_or(replicas.ready + replicas.unready);
  const std::int64_t before = std::max(moved.ready_before.value_or(all - replicas.unready_before), moved.pods);
  return std::min(before, replicas.wanted.value_or(before));
}

bool has_settled(const MovedWorkload& moved, const Replicas& replicas, Time since, RequeueClock& clock) {
  return replicas.is_read &&
         (replicas.ready >= needed_of(moved, replicas) ||
          (!replicas.wanted && replicas.unready == 0 && clock.reached_or_requeue(since + time_to_replace)));
}

}  // namespace

std::optional<WorkloadId> workload_id_of(const Pod& pod) {
  if (std::string deployment = deployment_name_of(pod); !deployment.empty()) {
    return WorkloadId{pod.namespace_name, "apps/v1", "Deployment", std::move(deployment)};
  }
  if (pod.owner_kind.empty() || pod.owner_kind == "Job" || pod.from_daemon_set || pod.mirror) {
    return std::nullopt;
  }
  return WorkloadId{pod.namespace_name, pod.owner_api_version, pod.owner_kind, pod.owner_name};
}

std::string workload_of(const Pod& pod) {
  if (const std::string deployment = deployment_name_of(pod); !deployment.empty()) {
    return "deployment/" + deployment;
  }
  return pod.owner_kind.empty() ? "pod/" + pod.name : to_lower(pod.owner_kind) + "/" + pod.owner_name;
}

void Replicas::count(const Pod& pod, Time drain_began) {
  if (!pod.deletion && !pod.finished) {
    ++(pod.ready ? ready : unready);
    // These times are cut to the second.
    unready_before += !pod.ready && pod.ready_since.value_or(pod.created) + 1s <= drain_began ? 1 : 0;
  }
}

void note_moved(Settling& settling, const std::vector<const Pod*>& leaving) {
  std::map<WorkloadId, std::int64_t> counts;
  for (const Pod* pod : leaving) {
    if (auto id = pod->ready && !pod->deletion ? workload_id_of(*pod) : std::nullopt) {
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

Settling follow_settling(Settling settling, const ReplicaCounts& replica_counts, RequeueClock& clock) {
  const auto is_counted = [&](const MovedWorkload& each) { return replica_counts.contains(each.id); };
  if (!settling.is_open() || !std::ranges::all_of(settling.workloads, is_counted)) {
    return settling;
  }
  std::erase_if(settling.workloads, [&](const MovedWorkload& each) {
    return has_settled(each, replica_counts.at(each.id), *settling.since, clock);
  });
  if (settling.workloads.empty()) {
    return {};
  }
  std::vector<AwaitedWorkload> awaited;
  for (const MovedWorkload& each : settling.workloads) {
    if (const Replicas& replicas = replica_counts.at(each.id); awaited.size() < max_listed) {
      awaited.push_back({each.id.text(), replicas.ready, needed_of(each, replicas), replicas.why});
    }
  }
  if (awaited != settling.awaited || !settling.as_of) {
    settling.as_of = clock.now();
  }
  settling.awaited = std::move(awaited);
  settling.is_followed = true;
  settling.has_timed_out = !settling.holds_slot(clock);
  return settling;
}

}  // namespace lifeboat
