#include "core/pods/workload.hpp"

#include <algorithm>

namespace lifeboat {
namespace {

// Another drain's count says nothing of a workload once that drain has been over for this long.
constexpr Duration life_of_count = 10min;

}  // namespace

bool WorkloadView::is_available(const Pod& pod, RequeueClock& clock) const {
  return is_serving(pod) &&
         (owner == nullptr || owner->min_ready == 0s || clock.reached_or_requeue(pod.ready_time() + owner->min_ready));
}

std::optional<std::int64_t> WorkloadView::wanted() const {
  if (owner != nullptr) {
    return owner->is_deleted ? 0 : owner->replicas;
  }
  // Pods that live on without it have some other owner, whose wishes are unknown.
  return is_gone && std::ranges::none_of(replicas, &Pod::is_living) ? std::optional(0) : std::nullopt;
}

void add_other_drain(Surroundings& surroundings, const Node& other, const Node& own, bool is_own_drain, Time now) {
  const auto add_counts = [&](const DrainHistory& history, bool comes_back_first) {
    for (const WorkloadHistory& each : history.workloads) {
      if (WorkloadView* view = find_value(surroundings.workloads, each.id)) {
        view->ready_before = std::max(view->ready_before, each.ready_before.value_or(0));
        view->awaits_node = view->awaits_node || comes_back_first;
      }
    }
  };
  if (other.external_drain && other.external_drain->is_busy && other.name != own.name) {
    surroundings.nodes_of_others.insert(other.name);
    add_counts(other.external_drain->history, false);
  }
  const Progress progress = other.progress();
  if (!progress.started || other.name == own.name) {
    return;
  }
  if (!progress.finished && other.claim() != nullptr && !is_own_drain) {
    surroundings.nodes_of_others.insert(other.name);
  }
  // Of two that could wait for each other's return, only the later does.
  const bool comes_back_first =
      other.maintenance_under_way() != nullptr &&
      (progress.finished || std::pair(progress.started, other.name) < std::pair(own.progress().started, own.name));
  if (progress.finished.value_or(now) + life_of_count < now && !comes_back_first) {
    return;
  }
  add_counts(other.record->history, comes_back_first);
}

std::string deployment_name_of(const Pod& pod) {
  // One that has been given back has no owner either, until its ReplicaSet adopts it.
  const bool is_orphan = pod.is_detached() || (pod.detachment && pod.owner_kind.empty());
  const auto hash = is_orphan ? std::optional<std::string_view>(pod.detachment->hash) : pod.labels.find(hash_label);
  if (!hash || (!is_orphan && pod.owner_kind != "ReplicaSet")) {
    return "";
  }
  const std::string_view replica_set = is_orphan ? pod.detachment->replica_set : pod.owner_name;
  const std::string_view stem = replica_set.substr(0, replica_set.size() - hash->size());
  return replica_set.ends_with(*hash) && stem.ends_with('-') ? std::string(stem.substr(0, stem.size() - 1)) : "";
}

std::optional<WorkloadId> workload_id_of(const Pod& pod) {
  if (std::string deployment = deployment_name_of(pod); !deployment.empty()) {
    return WorkloadId{pod.namespace_name, "apps/v1", "Deployment", std::move(deployment)};
  }
  if (pod.owner_kind.empty() || pod.from_daemon_set || pod.mirror) {
    return std::nullopt;
  }
  return WorkloadId{pod.namespace_name, pod.owner_api_version, pod.owner_kind, pod.owner_name};
}

std::optional<WorkloadId> gang_id_of(const Pod& pod) {
  const std::size_t equals = pod.gang.find('=');
  if (equals == std::string::npos || pod.from_daemon_set || pod.mirror) {
    return std::nullopt;
  }
  return WorkloadId{pod.namespace_name, pod.gang.substr(0, equals), std::string(gang_kind),
                    pod.gang.substr(equals + 1)};
}

std::string workload_of(const Pod& pod) {
  if (const std::string deployment = deployment_name_of(pod); !deployment.empty()) {
    return "deployment/" + deployment;
  }
  return pod.owner_kind.empty() ? "pod/" + pod.name : to_lower(pod.owner_kind) + "/" + pod.owner_name;
}

std::string why_none_will_run(const WorkloadView& view, const std::string& node_name, Time since, bool may_get_node,
                              RequeueClock& clock) {
  std::string why;
  // A pod that is stopping still repels.
  const bool is_any_stopping = !view.evicting.empty() || std::ranges::any_of(view.replicas, [](const Pod* each) {
    return each->deletion && !each->finished;
  });
  for (const Pod* each : view.replicas) {
    // Creation times are cut to the second.
    const bool is_new = each->created + 1s > since;
    if (!each->is_living() || each->is_detached()) {
      continue;
    }
    if (each->unschedulable == Unschedulable::No) {
      if (is_new && each->node_name != node_name && !view.is_available(*each, clock)) {
        return "";
      }
    } else if (each->unschedulable == Unschedulable::ByAntiAffinity) {
      why = is_any_stopping ? why : "anti-affinity leaves no node for its replacement";
    } else if (each->unschedulable == Unschedulable::Pinned || !may_get_node) {
      why = "no replacement can run on another node: pod " + each->name + " " + each->why_unready;
    }
  }
  return why;
}

}  // namespace lifeboat
