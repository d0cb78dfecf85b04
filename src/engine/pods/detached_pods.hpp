#pragma once

#include <cstddef>
#include <string>

#include "core/model/node.hpp"
#include "core/model/pod.hpp"
#include "engine/services.hpp"
#include "kube/cache.hpp"
#include "runtime/work_queue.hpp"

// A pod can still bear the marks of replace-first on a node that is no longer being drained. Such pods are
// found by their label, so it does not matter how the drain ended, or which process was running then.
namespace lifeboat::engine {

// Gives each back to its ReplicaSet, for as long as it exists. An empty `node_name` means all nodes.
class DetachedPodWatch : NonCopyable {
 public:
  DetachedPodWatch(const Services& services, const Log& log, const std::string& node_name);

 private:
  [[nodiscard]] const Pod* find_stray(const std::string& key) const;
  Task<WorkQueue::Pass> give_back(std::string key);

  kube::Client& client_;
  Effects& effects_;
  kube::Cache<Node>& nodes_;
  Log log_;
  FailureLog failures_;
  kube::Cache<Pod> pods_;
  WorkQueue work_;
  kube::Cache<Pod>::Subscription pod_subscription_;
  kube::Cache<Node>::Subscription node_subscription_;
};

// Gives back all marked pods once, whatever their node is doing, and returns their names.
Task<kube::ApiResult<std::vector<std::string>>> give_pods_back(kube::Client& client, Effects& effects,
                                                               std::string node_name);

}  // namespace lifeboat::engine
