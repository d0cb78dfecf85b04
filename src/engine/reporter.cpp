#include "engine/reporter.hpp"

namespace lifeboat::engine {

void Reporter::emit_event(const Log& log, const Node& node, const KubeEvent& kube_event) {
  log.write(kube_event.warning ? Level::Warning : Level::Info, kube_event.message,
            kube_event.reason.empty() ? Fields{} : Fields{{"reason", kube_event.reason}});
  // kubectl describe also finds Events that give the name in place of the UID.
  record({.kind = "Node", .name = node.name, .uid = node.uid.empty() ? node.name : node.uid}, kube_event);
}

void Reporter::record(const kube::ObjectReference& object, const KubeEvent& kube_event, kube::Annotations annotations) {
  if (!kube_event.reason.empty() && object.kind != "Pod") {  // A pod's Event repeats its node's.
    metrics_.add(metric::events, {kube_event.reason});
  }
  events_.record(object, kube_event, std::move(annotations));
}

void Reporter::source_failed(std::string_view source, std::string_view /*item*/) {
  metrics_.add(metric::source_errors, {source});
}

kube::ObjectReference reference_to(const WorkloadId& id, const WorkloadView* view) {
  return {.api_version = id.api_version,
          .kind = id.kind,
          .namespace_name = id.namespace_name,
          .name = id.name,
          .uid = view != nullptr && view->owner != nullptr ? view->owner->uid : ""};
}

kube::ObjectReference reference_to(const Pod& pod) {
  return {.kind = "Pod", .namespace_name = pod.namespace_name, .name = pod.name, .uid = pod.uid};
}

}  // namespace lifeboat::engine
