#include "engine/node_context.hpp"

#include "core/stages/nth.hpp"

namespace lifeboat::engine {

void NodeContext::wake() {
  is_woken_ = true;
  woken_.notify();
}

Task<> NodeContext::sleep_until_woken(std::optional<Instant> limit) {
  co_await woken_.wait_until(is_woken_ ? services.loop.now() : limit);
  is_woken_ = false;
}

void NodeContext::announce(const Announcement& announcement) const {
  const Node* node = services.nodes.find(node_name);
  // kubectl describe also finds Events that give the name in place of the UID.
  const std::string& uid = node != nullptr ? node->uid : node_name;
  if (!services.policy.speaks_as_nth) {
    announce_on_node(log, services.events, node_name, uid, announcement);
    return;
  }
  for (const auto& [each, action] : nth::echo(announcement, node != nullptr && node->is_being_drained())) {
    announce_on_node(log, services.events, node_name, uid, each);
    if (!action.empty()) {
      services.client.metrics().add(metric::nth_actions, {action, each.warning ? "error" : "success", nth_scope, ""});
    }
  }
}

void NodeContext::log_drain_as_nth(const Node& node, const Notice& cause) const {
  Fields fields = {{"event-id", cause.name},
                   {"kind", std::string(nth::kind_of(cause))},
                   {"node-name", node.name},
                   {"instance-id", machine_key(node.provider_id)},
                   {"provider-id", node.provider_id}};
  if (services.policy.log_format > 1) {
    fields.push_back({.key = "monitor", .value = nth::monitor_of(cause)});
  }
  if (services.policy.speaks_as_nth) {
    log.info("Requesting instance drain", fields);
  }
}

void announce_on_node(const Log& log, kube::EventRecorder& events, const std::string& name, const std::string& uid,
                      const Announcement& announcement) {
  log.write(announcement.warning ? Level::Warning : Level::Info, announcement.message,
            announcement.reason.empty() ? Fields{} : Fields{{"reason", announcement.reason}});
  events.record({.kind = "Node", .name = name, .uid = uid}, announcement);
}

}  // namespace lifeboat::engine
