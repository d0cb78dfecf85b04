#include "compat/nth/reporter.hpp"

#include <vector>

#include "compat/nth/names.hpp"

namespace lifeboat::nth {
namespace {

constexpr std::string_view scope = "aws.node.termination.handler";
constexpr Metric actions{"actions_total", "counter", "node_action,node_status,otel_scope_name,otel_scope_version",
                         "Actions on nodes."};
constexpr Metric errors{"events_error_total", "counter", "event_error_where,otel_scope_name,otel_scope_version",
                        "Failed reads of a source of notices."};

// One of NTH's Events, and what it counts in actions_total, if anything.
struct Echo {
  KubeEvent kube_event;
  std::string_view action;
};

// What NTH would say along with one of our Events, which is among them.
std::vector<Echo> echo(const KubeEvent& kube_event, bool drains) {
  const std::string& reason = kube_event.reason;
  if (reason == "Cordon") {
    return {{{.reason = "PreDrain", .message = "Pre-drain task successfully executed"}, "pre-drain"},
            {kube_event, drains ? "" : "cordon"}};
  }
  if (reason == "CordonAndDrain") {
    return {{kube_event, "cordon-and-drain"},
            {{.reason = "PostDrain", .message = "Post-drain task successfully executed"}, "post-drain"}};
  }
  if (reason == "DeadlineMissed") {
    return {{kube_event},
            {{.reason = "CordonAndDrainError", .message = kube_event.message, .warning = true}, "cordon-and-drain"}};
  }
  if (reason == "Uncordon" || reason == "UncordonError") {
    return {{kube_event, "uncordon"}};
  }
  return {{kube_event, reason == "CordonError" ? "cordon" : ""}};
}

NoticeKind kind_read_at(std::string_view path) {
  if (path.contains("maintenance") || path.contains("rebalance")) {
    return path.contains("rebalance") ? NoticeKind::RebalanceRecommendation : NoticeKind::ScheduledEvent;
  }
  return path.contains("lifecycle") ? NoticeKind::ASGLifecycle : NoticeKind::SpotInterruption;
}

}  // namespace

void Reporter::emit_event(const Log& log, const Node& node, const KubeEvent& kube_event) {
  for (const auto& [each, action] : echo(kube_event, node.is_being_drained())) {
    engine::Reporter::emit_event(log, node, each);
    if (!action.empty()) {
      metrics().add(actions, {action, each.warning ? "error" : "success", scope, ""});
    }
  }
}

void Reporter::source_failed(std::string_view source, std::string_view item) {
  engine::Reporter::source_failed(source, item);
  metrics().add(errors, {source == "queue" ? "SQS_MONITOR" : monitor_of({.kind = kind_read_at(item)}), scope, ""});
}

void Reporter::drain_began(const Log& log, const Node& node, const Notice& cause) {
  Fields fields = {{"event-id", cause.name},
                   {"kind", kind_of(cause)},
                   {"node-name", node.name},
                   {"instance-id", names_no_cloud(node.provider_id) ? cause.instance : machine_key(node.provider_id)},
                   {"provider-id", node.provider_id}};
  if (log_format_ > 1) {
    fields.push_back({.key = "monitor", .value = monitor_of(cause)});
  }
  log.info("Requesting instance drain", fields);
}

void Reporter::pod_evicted(const Pod& pod) {
  kube::Annotations annotations;
  for (const auto& [key, value] : pod.labels.all()) {
    annotations.emplace(key, value);
  }
  annotations["node"] = pod.node_name;
  record(engine::reference_to(pod), {.reason = "PodEviction", .message = "Evicted from node " + pod.node_name},
         annotations);
}

void Reporter::cordon_failed(const Log& log, const Node& wanted, const std::string& error) {
  emit_event(log, wanted,
             {.reason = wanted.unschedulable ? "CordonError" : "UncordonError", .message = error, .warning = true});
}

void Reporter::heartbeat_failed(const Log& log, const std::string& instance) {
  log.warn("Failed to send lifecycle heartbeat", {{"instance", instance}});
}

}  // namespace lifeboat::nth
