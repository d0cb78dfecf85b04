#include "core/forecast/model_cluster.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/pods/replicas.hpp"

namespace lifeboat {
namespace {

constexpr Duration usual_startup = 10s;

Duration startup_of(const Pod& pod) {
  const Duration taken = pod.ready_since.value_or(Time{}) - pod.created;
  // Anything longer is more likely to be a later spell of readiness than the first.
  return taken >= 0s && taken <= 2min ? std::max<Duration>(taken, 1s) : usual_startup;
}

bool is_replaced(const Pod& pod) { return !pod.owner_kind.empty() && !pod.from_daemon_set && !pod.finished; }

}  // namespace

Pod& ModelPod::pod() {
  if (!whole) {
    whole = std::make_unique<Pod>(*original);
    if (generation > 0) {
      whole->name += fmt::format(" ({})", generation + 1);
      whole->uid += fmt::format("-{}", generation);
      whole->node_name = node_name;
      whole->created = created;
      whole->ready = is_ready;
      whole->ready_since = ready_since;
    }
  }
  return *whole;
}

std::optional<Time> ModelCluster::next_change() const {
  return agenda_.empty() ? std::nullopt : std::optional(agenda_.begin()->first);
}

void ModelCluster::move_on_to(Time time) {
  now_ = time;
  while (!agenda_.empty() && agenda_.begin()->first <= now_) {
    agenda_.extract(agenda_.begin()).mapped()();
    last_change_ = now_;
  }
}

void ModelCluster::mark_as_leaving(const std::string& node_name) {
  scheduler_->mark_as_leaving(node_name);
  newcomers_[node_name];
}

ModelPod& ModelCluster::add(const Pod& original, int generation) {
  const auto [entry, is_new] = workloads_.try_emplace(&snapshot_->replicas_of(original));
  ModelWorkload& workload = entry->second;
  if (is_new) {
    workload.ready =
        std::ranges::count_if(*entry->first, [](const Pod* each) { return each->ready && !each->deletion; });
    workload.ready_at_first = workload.ready;
    workload.fewest_ready = workload.ready;
  }
  if (workload.untouched) {
    std::erase(workload.untouched->replicas, &original);
  }
  workload.touched.push_back(
      &pods_.emplace_back(ModelPod{.original = &original, .workload = &workload, .generation = generation}));
  return pods_.back();
}

std::vector<ModelPod*> ModelCluster::cordon(const std::string& node_name) {
  scheduler_->cordon(node_name);
  cordoned_.insert(node_name);
  last_change_ = now_;
  std::vector<ModelPod*> present;
  if (auto newcomers = newcomers_.extract(node_name)) {
    std::ranges::copy_if(newcomers.mapped(), std::back_inserter(present), &ModelPod::is_started);
  }
  for (const Pod* pod : snapshot_->pods_on(node_name)) {
    ModelPod& modelled = add(*pod, 0);
    modelled.pod_forecast = &fates_.emplace_back(PodForecast{.pod = pod});
    modelled.node_name = node_name;
    modelled.is_started = true;
    modelled.is_ready = pod->ready && !pod->deletion;
    modelled.is_stopping = pod->deletion.has_value();
    present.push_back(&modelled);
  }
  return present;
}

std::vector<Budget*> ModelCluster::budgets_of(const Pod& original) {
  return collect(snapshot_->budgets_of(original),
                 [&](const Budget* budget) { return &budgets_.try_emplace(budget, *budget).first->second; });
}

void ModelCluster::count_surplus(ModelPod& modelled, bool is_surplus) {
  if (std::exchange(modelled.is_surplus, is_surplus) == is_surplus) {
    return;
  }
  const PodNeeds& needs = *snapshot_->tenant_of(*modelled.original).needs;
  Resources& surplus = surplus_[modelled.original->namespace_name];
  const std::int64_t sign = is_surplus ? 1 : -1;
  surplus["pods"] += sign;
  for (const auto& [prefix, amounts] : {std::pair("requests.", &needs.requests), std::pair("limits.", &needs.limits)}) {
    for (const auto& [name, amount] : *amounts) {
      surplus[prefix + name] += sign * amount;
    }
  }
}

void ModelCluster::detach(ModelPod& modelled) {
  const Pod& original = *modelled.original;
  ++modelled.workload->changes;
  ++detachments_;
  count_surplus(modelled, !snapshot_->quota_room(original).empty());
  for (const Resources& room : snapshot_->quota_room(original)) {
    for (const auto& [name, left] : room) {
      if (value_at(surplus_[original.namespace_name], name) > std::max<std::int64_t>(left, 0)) {
        count_surplus(modelled, false);
        modelled.workload->over_quota = *snapshot_->view_of(original).owner;
        modelled.workload->over_quota->failure = "a ResourceQuota has no room for more " + name;
        return;
      }
    }
  }
  replace(modelled);
}

void ModelCluster::reattach(ModelPod& modelled) {
  modelled.lacks_place = false;
  count_surplus(modelled, false);
}

WorkloadView ModelCluster::view_of(const ModelPod& modelled) {
  static const Pod pending{
      .name = "its replacement", .why_unready = "is Pending", .unschedulable = Unschedulable::LacksRoom};
  static const Pod pinned{
      .name = pending.name, .why_unready = pending.why_unready, .unschedulable = Unschedulable::Pinned};
  ModelWorkload& workload = *modelled.workload;
  if (!workload.untouched) {
    workload.untouched = std::make_unique<WorkloadView>(snapshot_->view_of(*modelled.original));
    std::vector<const Pod*> originals = collect(workload.touched, &ModelPod::original);
    std::ranges::sort(originals);
    std::erase_if(workload.untouched->replicas,
                  [&](const Pod* each) { return std::ranges::binary_search(originals, each); });
  }
  WorkloadView view = *workload.untouched;
  view.ready_before = workload.ready_at_first;
  if (view.owner != nullptr && view.owner->job) {
    view.job_retries_left = view.owner->job->retries_left - workload.evictions;
  }
  // The failure is over once an eviction has made room.
  if (workload.over_quota && std::ranges::any_of(workload.touched, [](const ModelPod* each) {
        return each->whole && each->whole->is_detached() && !each->is_stopping && each->replacement == nullptr;
      })) {
    view.owner = &*workload.over_quota;
  }
  for (ModelPod* each : modelled.workload->touched) {
    if (each->is_started && !each->is_stopping) {
      view.replicas.push_back(&each->pod());
    }
    if (each->lacks_place && each->replacement == nullptr) {
      view.replicas.push_back(each->pod_forecast->placement.kind == Placement::Kind::Pinned ? &pinned : &pending);
    }
  }
  return view;
}

void ModelCluster::count_ready(const ModelPod& modelled, std::int64_t change) {
  for (Budget* budget : budgets_of(*modelled.original)) {
    const std::int64_t shortfall = std::max<std::int64_t>(budget->desired_healthy - budget->current_healthy, 0);
    budget->disruptions_allowed = std::max<std::int64_t>(budget->disruptions_allowed - shortfall + change, 0);
    budget->current_healthy += change;
    budget->status_is_current = true;
    budget->resource_version = std::to_string(parse_integer(budget->resource_version).value_or(0) + 1);
  }
  ModelWorkload& workload = *modelled.workload;
  workload.ready += change;
  workload.fewest_ready = std::min(workload.fewest_ready, workload.ready);
  ++workload.changes;
}

bool ModelCluster::place_replacement(ModelPod& modelled) {
  if (modelled.replacement != nullptr) {
    return true;
  }
  const ScheduledPod tenant = snapshot_->tenant_of(*modelled.original);
  const Placement& placement = modelled.pod_forecast->placement = scheduler_->find_place(tenant);
  if (placement.kind != Placement::Kind::Node && placement.kind != Placement::Kind::Unjudged) {
    return false;
  }
  add_replacement(modelled, placement.node);
  return true;
}

void ModelCluster::add_replacement(ModelPod& modelled, const std::string& node_name) {
  ModelPod& replacement = add(*modelled.original, modelled.generation + 1);
  replacement.pod_forecast = modelled.pod_forecast;
  replacement.node_name = node_name;
  modelled.replacement = &replacement;
  scheduler_->count(snapshot_->tenant_of(*modelled.original), node_name, 1, 1);
  if (const auto newcomers = newcomers_.find(node_name); newcomers != newcomers_.end()) {
    newcomers->second.push_back(&replacement);
  }
}

void ModelCluster::uncordon(const std::string& node_name, const std::vector<ModelPod*>& pods) {
  scheduler_->uncordon(node_name);
  cordoned_.erase(node_name);
  for (ModelPod* each : pods) {
    if (each->is_stopping && each->replacement == nullptr && is_replaced(*each->original) &&
        !each->original->deletion) {
      add_replacement(*each, node_name);
      start(*each->replacement);
    }
  }
}

Placement ModelCluster::reserve_room(ModelPod& modelled) {
  const ScheduledPod tenant = snapshot_->tenant_of(*modelled.original);
  scheduler_->count(tenant, modelled.node_name, -1, -1);
  place_replacement(modelled);
  scheduler_->count(tenant, modelled.node_name, 1, 1);
  return modelled.pod_forecast->placement;
}

void ModelCluster::start(ModelPod& replacement) {
  if (replacement.is_started) {
    return;
  }
  replacement.is_started = true;
  replacement.created = now_;
  if (replacement.original->ready) {
    agenda_.emplace(now_ + startup_of(*replacement.original), [this, &replacement] {
      if (!replacement.is_stopping) {
        replacement.is_ready = true;
        replacement.ready_since = now_;
        count_ready(replacement, 1);
      }
      if (replacement.whole && replacement.is_ready) {
        replacement.whole->ready = true;
        replacement.whole->ready_since = now_;
      }
    });
  }
}

void ModelCluster::replace(ModelPod& modelled) {
  if (!is_replaced(*modelled.original) || modelled.original->deletion) {
    return;
  }
  modelled.lacks_place = !place_replacement(modelled);
  if (!modelled.lacks_place) {
    start(*modelled.replacement);
  }
}

void ModelCluster::stop(ModelPod& modelled, Time gone) {
  const ScheduledPod tenant = snapshot_->tenant_of(*modelled.original);
  const int presence = modelled.original->finished ? 0 : 1;
  if (!modelled.is_stopping) {
    modelled.is_stopping = true;
    ++modelled.pod_forecast->moves;
    modelled.workload->evictions += presence;
    scheduler_->count(tenant, modelled.node_name, 0, -presence);
    if (modelled.is_ready) {
      modelled.is_ready = false;
      count_ready(modelled, -1);
      modelled.pod_forecast->leaves_none_serving =
          modelled.pod_forecast->leaves_none_serving || modelled.workload->ready == 0;
    }
    // A StatefulSet's pod has a name that its replacement needs.
    if (modelled.original->owner_kind != "StatefulSet") {
      replace(modelled);
    }
  }
  agenda_.emplace(gone, [this, &modelled, presence] {
    if (!modelled.is_gone) {
      modelled.is_gone = true;
      count_surplus(modelled, false);
      ++modelled.workload->changes;
      scheduler_->count(snapshot_->tenant_of(*modelled.original), modelled.node_name, -presence, 0);
      replace(modelled);  // The pod itself may have been what kept its replacement out.
    }
  });
}

void ModelCluster::add_workloads(std::map<const void*, WorkloadForecast>& outlooks) const {
  for (const auto& [replicas, workload] : workloads_) {
    const Pod& pod = *replicas->front();
    const bool is_moved =
        std::ranges::any_of(workload.touched, [](const ModelPod* each) { return each->pod_forecast->moves > 0; });
    if (is_moved && workload_id_of(pod) && pod.owner_kind != "Job") {
      WorkloadForecast& pool = outlooks
                                   .try_emplace(replicas, pod.namespace_name, workload_of(pod), workload.ready_at_first,
                                                workload.fewest_ready)
                                   .first->second;
      pool.fewest_ready = std::min(pool.fewest_ready, workload.fewest_ready);
    }
  }
}

}  // namespace lifeboat
