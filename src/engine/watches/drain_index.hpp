#pragma once

#include <map>
#include <set>

#include "core/model/node.hpp"
#include "kube/cache.hpp"

namespace lifeboat::engine {

// Finds the nodes whose drains have moved a workload. A pass over all Nodes in each plan would be quadratic.
class DrainIndex : NonCopyable {
 public:
  explicit DrainIndex(kube::Cache<Node>& nodes);

  // Null if there is none.
  [[nodiscard]] const std::set<std::string>* nodes_of(const WorkloadId& id) const { return find_value(nodes_, id); }

 private:
  void update(const std::string& node_name, const Node* node);

  std::map<std::string, std::vector<WorkloadId>> workloads_;  // By node.
  std::map<WorkloadId, std::set<std::string>> nodes_;
  kube::Cache<Node>::Subscription subscription_;
};

}  // namespace lifeboat::engine
