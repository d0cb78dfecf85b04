#include "engine/reporter.hpp"

namespace lifeboat::engine {

void Reporter::announce(const Log& log, const Node& node, const Announcement& announcement) {
  log.write(announcement.warning ? Level::Warning : Level::Info, announcement.message,
            announcement.reason.empty() ? Fields{} : Fields{{"reason", announcement.reason}});
  // kubectl describe also finds Events that give the name in place of the UID.
  record({.kind = "Node", .name = node.name, .uid = node.uid.empty() ? node.name : node.uid}, announcement);
}

void Reporter::record(const kube::ObjectReference& object, const Announcement& announcement,
                      kube::Annotations annotations) {
  if (!announcement.reason.empty() && object.kind != "Pod") {  // A pod's Event repeats its node's.
    metrics_.add(metric::events, {announcement.reason});
  }
  events_.record(object, announcement, std::move(annotations));
}

void Reporter::source_failed(std::string_view source, std::string_view /*item*/) {
  metrics_.add(metric::source_errors, {source});
}

kube::ObjectReference reference_to(const Pod& pod) {
  return {.kind = "Pod", .namespace_name = pod.namespace_name, .name = pod.name, .uid = pod.uid};
}

}  // namespace lifeboat::engine
