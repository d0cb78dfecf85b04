#include "core/forecast/snapshot.hpp"

#include <utility>

#include "core/base/text.hpp"

namespace lifeboat {
namespace {

std::string key_of_workload(const Pod& pod) { return pod.namespace_name + "/" + workload_of(pod); }

}  // namespace

std::string workload_of(const Pod& pod) {
  if (const std::string deployment = deployment_name_of(pod); !deployment.empty()) {
    return "deployment/" + deployment;
  }
  return pod.owner_kind.empty() ? "pod/" + pod.name : to_lower(pod.owner_kind) + "/" + pod.owner_name;
}

void ClusterSnapshot::add(Pod pod) {
  const Pod& added = pods_.emplace_back(std::move(pod));
  by_node_[added.node_name].push_back(&added);
  by_workload_[key_of_workload(added)].push_back(&added);
  space(added.namespace_name);
}

std::vector<const Pod*> ClusterSnapshot::pods_on(const std::string& node_name) const {
  const auto found = by_node_.find(node_name);
  return found == by_node_.end() ? std::vector<const Pod*>{} : found->second;
}

const std::vector<const Pod*>& ClusterSnapshot::replicas_of(const Pod& pod) const {
  return by_workload_.at(key_of_workload(pod));
}

std::vector<const Budget*> ClusterSnapshot::budgets_of(const Pod& pod) const {
  std::vector<const Budget*> covering;
  for (const Budget& budget : spaces_.at(pod.namespace_name).budgets) {
    if (budget.covers(pod)) {
      covering.push_back(&budget);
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
