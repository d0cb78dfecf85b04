#pragma once

#include "engine/services.hpp"
#include "runtime/work_queue.hpp"

// A placeholder holds capacity, and makes an autoscaler buy more. Those whose drain is over are found by their label,
// so it does not matter how the drain ended, or which process made them.
namespace lifeboat::engine {

// Deletes each, for as long as it exists. An empty `node_name` means those of all nodes.
class PlaceholderSweep : NonCopyable {
 public:
  PlaceholderSweep(const Services& services, const Log& log, std::string node_name);

 private:
  Task<WorkQueue::Pass> sweep(std::string key);

  const Services& services_;
  std::string node_name_;
  FailureLog failures_;
  std::shared_ptr<ByNode<store::Placeholder>> placeholders_;
  WorkQueue work_;
  Listeners<store::Placeholder>::Subscription placeholder_changes_;
  Listeners<Node>::Subscription node_changes_;
};

// Deletes them once, whatever their node is doing.
Task<kube::ApiResult<>> remove_placeholders(kube::Client& client, Effects& effects, std::string node_name);

}  // namespace lifeboat::engine
