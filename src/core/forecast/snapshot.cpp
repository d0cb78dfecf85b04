#include "core/forecast/snapshot.hpp"

#include <algorithm>
#include <utility>

#include "core/base/find.hpp"

namespace lifeboat {
namespace {

std::string key_of_workload(const Pod& pod) { return pod.namespace_name + "/" + workload_of(pod); }

std::set<std::string_view> resources_offered_by(const std::vector<Host>& hosts) {
  std::set<std::string_view> offered;
  for (const Host& host : hosts) {
    for (const auto& [name, amount] : host.allocatable) {
      if (amount > 0) {
        offered.insert(name);
      }
    }
  }
  return offered;
}

}  // namespace

void ClusterSnapshot::add(Pod pod, PodNeeds needs) {
  const Pod& added = pods_.emplace_back(std::move(pod));
  needs_of_[&added] = &*needs_.insert(std::move(needs)).first;
  by_node_[added.node_name].push_back(&added);
  by_workload_[key_of_workload(added)].push_back(&added);
  space(added.namespace_name);
}

void ClusterSnapshot::complete_needs() {
  const std::set<std::string_view> offered = resources_offered_by(hosts);
  for (const Pod& pod : pods_) {
    const PodNeeds*& known = needs_of_.at(&pod);
    // From Kubernetes 1.36 on, a device that comes by DRA is asked for like any other, and no Node lists it.
    const bool has_device =
        !pod.node_name.empty() && unread_nodes.empty() && std::ranges::any_of(known->requests, [&](const auto& entry) {
          return entry.first.contains('/') && !offered.contains(entry.first);
        });
    const bool lacks_namespaces = namespaces.empty() && known->selects_namespaces();
    if (pod.claims.empty() && !lacks_namespaces && !pod.has_more_labels && !has_device && unread_nodes.empty()) {
      continue;
    }
    PodNeeds needs = *known;
    const auto give_up = [&](std::string why) { set_if_empty(needs.unjudged, std::move(why)); };
    give_up(unread_nodes);
    give_up(has_device ? "it has a device that no node lists, as one that comes by DRA" : "");
    const auto& bound = spaces_.at(pod.namespace_name).bound_claims;
    for (const std::string& claim : pod.claims) {
      const auto name = bound.find(claim);
      const auto volume = name != bound.end() ? volumes.find(name->second) : volumes.end();
      if (volume == volumes.end()) {
        give_up("it has a claim that is not bound, or whose volume cannot be read");
        continue;
      }
      std::ranges::copy(volume->second.all_of, std::back_inserter(needs.volumes));
      if (!volume->second.driver.empty()) {
        ++needs.requests[std::string(volumes_prefix) + volume->second.driver];
      }
    }
    give_up(lacks_namespaces ? "it selects namespaces by their labels, which cannot be read" : "");
    give_up(pod.has_more_labels ? "it has too many labels" : "");
    known = &*needs_.insert(std::move(needs)).first;
  }
}

std::vector<ScheduledPod> ClusterSnapshot::tenants() const {
  std::vector<ScheduledPod> all;
  std::ranges::transform(pods_, std::back_inserter(all), [this](const Pod& pod) { return tenant_of(pod); });
  return all;
}

const JobLimits* ClusterSnapshot::job_of(const Pod& pod) const {
  const Workload* owner =
      pod.owner_kind == "Job" ? find_value(spaces_.at(pod.namespace_name).workloads, workload_of(pod)) : nullptr;
  return owner != nullptr && owner->job ? &*owner->job : nullptr;
}

std::vector<const Pod*> ClusterSnapshot::pods_on(const std::string& node_name) const {
  return value_at(by_node_, node_name);
}

const std::vector<const Pod*>& ClusterSnapshot::replicas_of(const Pod& pod) const {
  const Related* known = find_value(related_, &pod);
  return known != nullptr ? *known->replicas : by_workload_.at(key_of_workload(pod));
}

const ClusterSnapshot::Related& ClusterSnapshot::related_to(const Pod& pod) const {
  if (const Related* known = find_value(related_, &pod)) {
    return *known;
  }
  const Space& around = spaces_.at(pod.namespace_name);
  const BudgetIndex& budgets = budget_indexes_.try_emplace(pod.namespace_name, around.budgets).first->second;
  return related_[&pod] = {.space = &around,
                           .replicas = &replicas_of(pod),
                           .owner = find_value(around.workloads, workload_of(pod)),
                           .budgets = budgets.covering(pod),
                           .refusal = value_at(unread_kinds, workload_id_of(pod).value_or(WorkloadId{}).kind)};
}

WorkloadView ClusterSnapshot::view_of(const Pod& pod) const {
  const Related& related = related_to(pod);
  const Space& around = *related.space;
  WorkloadView view{.known = WorkloadDetail::Dependencies,
                    .refusal = related.refusal,
                    .owner = related.owner,
                    .replicas = *related.replicas,
                    .services = around.services,
                    .dependency_refusal = unread_dependencies};
  view.is_gone = view.owner == nullptr && view.refusal.empty();
  std::ranges::copy_if(pod.claims, std::inserter(view.exclusive_claims, view.exclusive_claims.end()),
                       [&](const std::string& claim) { return around.exclusive_claims.contains(claim); });
  return view;
}

}  // namespace lifeboat
