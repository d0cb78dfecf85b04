#include "core/forecast/snapshot.hpp"

#include <algorithm>
#include <utility>

#include "core/base/find.hpp"

namespace lifeboat {
namespace {

std::string key_of_workload(const Pod& pod) { return pod.namespace_name + "/" + workload_of(pod); }

}  // namespace

void ClusterSnapshot::add(Pod pod, PodNeeds needs) {
  const Pod& added = pods_.emplace_back(std::move(pod));
  needs_of_[&added] = &*needs_.insert(std::move(needs)).first;
  by_node_[added.node_name].push_back(&added);
  by_workload_[key_of_workload(added)].push_back(&added);
  space(added.namespace_name);
}

void ClusterSnapshot::complete_needs() {
  for (const Pod& pod : pods_) {
    const PodNeeds*& known = needs_of_.at(&pod);
    const bool lacks_namespaces = namespaces.empty() && known->selects_namespaces();
    if (pod.claims.empty() && !lacks_namespaces && !pod.has_more_labels) {
      continue;
    }
    PodNeeds needs = *known;
    const auto give_up = [&](std::string why) { set_if_empty(needs.unjudged, std::move(why)); };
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
  const auto& jobs = spaces_.at(pod.namespace_name).jobs;
  const auto found = pod.owner_kind == "Job" ? jobs.find(pod.owner_name) : jobs.end();
  return found != jobs.end() ? &found->second : nullptr;
}

std::vector<const Pod*> ClusterSnapshot::pods_on(const std::string& node_name) const {
  return value_at(by_node_, node_name);
}

const std::vector<const Pod*>& ClusterSnapshot::replicas_of(const Pod& pod) const {
  return by_workload_.at(key_of_workload(pod));
}

std::vector<const Budget*> ClusterSnapshot::budgets_of(const Pod& pod) const {
  const std::vector<Budget>& budgets = spaces_.at(pod.namespace_name).budgets;
  const auto [index, is_new] = budget_indexes_.try_emplace(pod.namespace_name);
  for (std::size_t id = 0; is_new && id < budgets.size(); ++id) {
    if (budgets[id].selector) {
      index->second.add(id, *budgets[id].selector);
    }
  }
  std::vector<const Budget*> covering;
  for (const std::size_t id : index->second.candidates(pod.labels)) {
    if (budgets[id].covers(pod)) {
      covering.push_back(&budgets[id]);
    }
  }
  return covering;
}

DeploymentView ClusterSnapshot::deployment_view_of(const Pod& pod) const {
  const Space& around = spaces_.at(pod.namespace_name);
  const auto deployment = around.deployments.find(deployment_name_of(pod));
  return {.unreadable = unreadable,
          .deployment = deployment == around.deployments.end() ? nullptr : &deployment->second,
          .replicas = replicas_of(pod),
          .services = around.services,
          .exclusive_claims = around.exclusive_claims};
}

}  // namespace lifeboat
