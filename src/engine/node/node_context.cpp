#include "engine/node/node_context.hpp"

namespace lifeboat::engine {

void NodeContext::wake() {
  is_woken_ = true;
  woken_.notify();
}

Task<> NodeContext::sleep_until_woken(std::optional<Instant> limit) {
  co_await woken_.wait_until(is_woken_ ? services.loop.now() : limit);
  is_woken_ = false;
}

void NodeContext::emit_event(const KubeEvent& kube_event) const {
  const Node* node = services.nodes.find(node_name);
  const Node missing{.name = node_name};
  services.reporter.emit_event(log, node != nullptr ? *node : missing, kube_event);
}

void NodeContext::fail(const std::exception& failure) {
  services.loop.on_task_failure("node/" + node_name, failure);
  has_failed = true;
  wake();
}

}  // namespace lifeboat::engine
