#pragma once

#include <cstddef>
#include <string>

#include "core/model/node.hpp"
#include "core/model/pod.hpp"
#include "kube/cache.hpp"
#include "runtime/work_queue.hpp"

// A stray is a pod that still bears the marks of replace-first, on a node that is no longer being drained. They are
// found by their label, so it does not matter how the drain ended, or which process was running then.
namespace lifeboat::engine {

// Gives each stray back to its ReplicaSet, for as long as it exists. An empty `node_name` means all nodes.
class DetachedPodWatch : Pinned {
 public:
  DetachedPodWatch(kube::Client& client, kube::Cache<Node>& nodes, const Log& log, const std::string& node_name);

 private:
  Task<WorkQueue::Pass> give_back(std::string key);

  kube::Client& client_;
  const kube::Cache<Node>& nodes_;
  Log log_;
  FailureLog failures_;
  kube::Cache<Pod> pods_;
  WorkQueue work_;
  kube::Cache<Pod>::Subscription pod_subscription_;
  kube::Cache<Node>::Subscription node_subscription_;
};

// Gives back all marked pods once, whatever their node is doing, and returns how many there were.
Task<kube::ApiResult<std::size_t>> give_pods_back(kube::Client& client, std::string node_name, bool dry_run);

}  // namespace lifeboat::engine
