#include "core/model/pod.hpp"

#include <fmt/core.h>

#include <limits>

#include "core/base/text.hpp"

namespace lifeboat {
namespace {

constexpr std::string_view drain_key = "lifeboat.sh/drain";
constexpr std::string_view order_key = "lifeboat.sh/drain-order";
constexpr std::string_view cluster_api_key = "cluster.x-k8s.io/drain";
constexpr std::string_view karpenter_key = "karpenter.sh/do-not-disrupt";
constexpr std::int64_t critical_order = 1000;

std::string value_of(const Labels& labels, std::string_view key) {
  const auto found = labels.find(key);
  return found == labels.end() ? "" : to_lower(trim(found->second));
}

void wait_because(Handling& handling, std::string_view key, std::string_view value) {
  handling.treatment = Treatment::Wait;
  handling.wait_reason = fmt::format("{}={}", key, value);
}

void honour_other_tools(Handling& handling, const Pod& pod) {
  const Labels& cluster_api_place = pod.labels.contains(cluster_api_key) ? pod.labels : pod.annotations;
  const std::string cluster_api = value_of(cluster_api_place, cluster_api_key);
  const std::string karpenter = value_of(pod.annotations, karpenter_key);
  if (cluster_api == "skip") {
    handling.treatment = Treatment::Stay;
  } else if (cluster_api == "wait-completed") {
    wait_because(handling, cluster_api_key, cluster_api);
  } else if (karpenter == "true") {
    wait_because(handling, karpenter_key, karpenter);
  } else if (const auto protection = parse_duration(karpenter)) {
    wait_because(handling, karpenter_key, karpenter);
    handling.wait_until = pod.started.value_or(pod.created) + *protection;
  }
}

}  // namespace

bool is_own_pod(const Pod& pod, const Policy& policy) {
  return pod.name == policy.own_pod_name && pod.namespace_name == policy.own_pod_namespace;
}

bool is_drain_annotation(std::string_view key) {
  return key == drain_key || key == order_key || key == cluster_api_key || key == karpenter_key;
}

Handling handling_of(const Pod& pod, const Policy& policy) {
  Handling handling;
  const std::string order_text = value_of(pod.annotations, order_key);
  const auto order = parse_integer(order_text);
  const bool critical = pod.priority_class == "system-cluster-critical" || pod.priority_class == "system-node-critical";
  handling.order = order.value_or(critical ? critical_order : 0);
  if (!order && !order_text.empty()) {
    handling.mistake = fmt::format("{} is \"{}\", not a whole number", order_key, excerpt(order_text, 40));
  }

  const std::string wish = value_of(pod.annotations, drain_key);
  if (wish == "skip") {
    handling.treatment = Treatment::Stay;
  } else if (wish == "wait") {
    wait_because(handling, drain_key, wish);
  } else if (wish == "replace-first") {
    handling.replace_first = true;
  } else {
    honour_other_tools(handling, pod);
    if (!wish.empty()) {
      handling.mistake = fmt::format("{} is \"{}\", not skip, wait or replace-first", drain_key, excerpt(wish, 40));
    }
  }

  const bool own = is_own_pod(pod, policy);
  if (own) {
    handling.order = std::numeric_limits<std::int64_t>::max();
  }
  if (handling.treatment == Treatment::Evict && pod.has_local_data && policy.waits_for_local_data) {
    wait_because(handling, "--delete-local-data", "false");
  } else if (handling.treatment == Treatment::Evict && pod.from_daemon_set && !order && policy.waits_for_daemons) {
    wait_because(handling, "--ignore-daemon-sets", "false");
  }
  const bool daemon = pod.from_daemon_set && !order && !pod.finished && !policy.waits_for_daemons;
  if (pod.mirror || daemon || (own && !policy.evicts_own_pod)) {
    handling.treatment = Treatment::Stay;
  }
  return handling;
}

}  // namespace lifeboat
