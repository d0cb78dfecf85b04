#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/model/budget.hpp"
#include "core/pods/replacement.hpp"

// A forecast needs a pod's budgets and its replicas on other nodes, found without a search for each of thousands of
// pods.
namespace lifeboat {

// "deployment/cart", or "pod/debug" for a pod that nothing owns.
std::string workload_of(const Pod& pod);

// The pods of some nodes, and all that is around them, at one moment.
class ClusterSnapshot {
 public:
  struct Space {
    std::vector<Budget> budgets;
    std::map<std::string, Deployment> deployments;
    std::vector<Service> services;
    std::set<std::string> exclusive_claims;
  };

  void add(Pod pod);
  Space& space(const std::string& namespace_name) { return spaces_[namespace_name]; }

  [[nodiscard]] std::vector<const Pod*> pods_on(const std::string& node_name) const;
  // Those of the same workload, on any node, the pod among them.
  [[nodiscard]] const std::vector<const Pod*>& replicas_of(const Pod& pod) const;
  [[nodiscard]] std::vector<const Budget*> budgets_of(const Pod& pod) const;
  [[nodiscard]] DeploymentView deployment_view_of(const Pod& pod) const;

  std::string unreadable;  // As DeploymentView::unreadable.

 private:
  std::deque<Pod> pods_;
  std::map<std::string, Space> spaces_;
  std::map<std::string, std::vector<const Pod*>> by_node_;
  std::map<std::string, std::vector<const Pod*>> by_workload_;
};

}  // namespace lifeboat
