#pragma once

#include "providers/base/services.hpp"
#include "runtime/work_queue.hpp"

namespace lifeboat::deletions {

// Removes the terminating pods of a fenced node, whose kubelet cannot. Kubernetes' own pod garbage collector does so
// by the same rule, but only every 20 s, during which a StatefulSet stays down.
class FencedPods : NonCopyable {
 public:
  explicit FencedPods(const providers::Services& services);

 private:
  Task<WorkQueue::Pass> reconcile(std::string node_name);

  providers::Services services_;
  FailureLog failures_{services_.loop, services_.log, "remove the pods of a fenced node"};
  WorkQueue queue_{services_.loop, 4, std::bind_front(&FencedPods::reconcile, this)};
  Listeners<Node>::Subscription subscription_;
};

}  // namespace lifeboat::deletions
