#include "evacuate/site.hpp"

namespace lifeboat::evacuate {

void Site::wake() {
  is_woken_ = true;
  woken_.notify();
}

Task<> Site::sleep_until_woken(std::optional<Instant> limit) {
  co_await woken_.wait_until(is_woken_ ? services.loop.now() : limit);
  is_woken_ = false;
}

void Site::announce(const Announcement& announcement) const {
  const Node* node = services.nodes.find(node_name);
  // kubectl describe also finds Events that give the name in place of the UID.
  announce_on_node(log, services.events, node_name, node != nullptr ? node->uid : node_name, announcement);
}

void announce_on_node(const Log& log, kube::EventRecorder& events, const std::string& name, const std::string& uid,
                      const Announcement& announcement) {
  log.write(announcement.warning ? Level::Warning : Level::Info, announcement.message,
            announcement.reason.empty() ? Fields{} : Fields{{"reason", announcement.reason}});
  events.record({.kind = "Node", .name = name, .uid = uid}, announcement);
}

}  // namespace lifeboat::evacuate
