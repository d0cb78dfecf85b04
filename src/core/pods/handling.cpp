#include "core/pods/handling.hpp"

#include <fmt/core.h>

#include <limits>

#include "core/base/find.hpp"
#include "core/base/text.hpp"
#include "core/pods/rule_matching.hpp"

namespace lifeboat {
namespace {

constexpr std::int64_t critical_order = 1000;

std::string value_of(const Labels& labels, std::string_view key) { return to_lower(trim(value_at(labels, key))); }

void wait_because(Handling& handling, std::string_view key, std::string_view value) {
  handling.treatment = Treatment::Wait;
  handling.wait_reason = fmt::format("{}={}", key, value);
}

void honour_other_tools(Handling& handling, const Pod& pod) {
  const auto label = pod.labels.find(drain_annotation::cluster_api);
  const std::string cluster_api = label ? to_lower(*label) : value_of(pod.annotations, drain_annotation::cluster_api);
  const std::string karpenter = value_of(pod.annotations, drain_annotation::karpenter);
  if (cluster_api == "skip") {
    handling.treatment = Treatment::Stay;
  } else if (cluster_api == "wait-completed" || cluster_api == "waitcompleted") {
    wait_because(handling, drain_annotation::cluster_api, cluster_api);
  } else if (karpenter == "true") {
    wait_because(handling, drain_annotation::karpenter, karpenter);
  } else if (const auto protection = parse_duration(karpenter)) {
    wait_because(handling, drain_annotation::karpenter, karpenter);
    handling.wait_until = pod.started.value_or(pod.created) + *protection;
  }
}

// Cluster API gives a pod that no rule matches the order 0, critical or not, and its rules are written for that.
std::int64_t default_order(const Pod& pod, const std::vector<PodRule>& rules) {
  const bool critical = pod.priority_class == "system-cluster-critical" || pod.priority_class == "system-node-critical";
  return critical && std::ranges::count(rules, PodRule::Source::Platform, &PodRule::source) == 0 ? critical_order : 0;
}

// A DaemonSet's pod goes only where its owner has given it an order, and so means it to be stopped.
void protect_from_loss(Handling& handling, const Pod& pod, const PodRules& rules) {
  if (handling.treatment == Treatment::Stay || pod.finished || pod.deletion || pod.from_daemon_set) {
    return;
  }
  if (pod.is_unmanaged() && !pod.is_safe_to_evict && !rules.consent.unmanaged_pods) {
    handling.loss = BlockReason::Unmanaged;
  } else if (pod.has_local_data && !rules.consent.local_data) {
    handling.loss = BlockReason::LocalData;
  }
  // With labels that were not kept, it cannot be told which budgets the reboot would break.
  if (handling.loss && rules.only_reboots && handling.treatment == Treatment::Evict && !pod.has_more_labels) {
    handling.loss.reset();
    handling.treatment = Treatment::Stay;
    handling.stays_through_reboot = true;
  }
}

void follow_rules(Handling& handling, const Pod& pod, const std::vector<PodRule>& rules) {
  const PodRule* rule = find_pointer(rules, [&](const PodRule& each) { return selects(each, pod); });
  if (rule == nullptr) {
    return;
  }
  handling.rule = rule->origin;
  handling.order = rule->order.value_or(handling.order);
  switch (rule->behavior) {
    case Behavior::Evict:
      // A rule that is there to give an order has this behaviour by default.
      handling.is_plainly_evicted = !rule->order && rule->source == PodRule::Source::DrainRule;
      return;
    case Behavior::ReplaceFirst:
      handling.replace_first = true;
      return;
    case Behavior::Skip:
      handling.treatment = Treatment::Stay;
      return;
    case Behavior::Wait:
      handling.treatment = Treatment::Wait;
      handling.wait_reason = rule->origin;
      return;
  }
}

}  // namespace

bool is_evacuator_pod(const Pod& pod, const PodRules& rules) {
  return !rules.evacuator_pod.empty() && rules.evacuator_pod.ends_with(pod.name) &&
         rules.evacuator_pod == pod.full_name();
}

Handling handling_of(const Pod& pod, const PodRules& rules) {
  Handling handling;
  const std::string order_text = value_of(pod.annotations, drain_annotation::order);
  const auto order = parse_integer(order_text);
  handling.order = order.value_or(default_order(pod, rules.by_selector));
  if (!order && !order_text.empty()) {
    handling.annotation_error =
        fmt::format("{} is \"{}\", not a whole number", drain_annotation::order, excerpt(order_text, 40));
  }

  const std::string annotation = value_of(pod.annotations, drain_annotation::drain);
  if (annotation == "skip") {
    handling.treatment = Treatment::Stay;
  } else if (annotation == "wait") {
    wait_because(handling, drain_annotation::drain, annotation);
  } else if (annotation == "replace-first") {
    handling.replace_first = true;
  } else if (annotation == "evict") {
    handling.is_plainly_evicted = true;
  } else {
    honour_other_tools(handling, pod);
    if (handling.treatment == Treatment::Evict && !order) {
      follow_rules(handling, pod, rules.by_selector);
    }
    if (!annotation.empty()) {
      handling.annotation_error = fmt::format("{} is \"{}\", not evict, skip, wait or replace-first",
                                              drain_annotation::drain, excerpt(annotation, 40));
    }
  }

  // It has no work to finish, and on a node that is going it may never start.
  if (handling.treatment == Treatment::Wait && pod.never_started) {
    handling.treatment = Treatment::Evict;
  }
  const bool own = is_evacuator_pod(pod, rules);
  if (own) {
    handling.order = std::numeric_limits<std::int64_t>::max();
  }
  if (handling.treatment == Treatment::Evict && pod.has_empty_dir && rules.waits_for_local_data) {
    wait_because(handling, "--delete-local-data", "false");
  } else if (handling.treatment == Treatment::Evict && pod.from_daemon_set && !order && rules.waits_for_daemons) {
    wait_because(handling, "--ignore-daemon-sets", "false");
  }
  const bool daemon = pod.from_daemon_set && !order && !pod.finished && !rules.waits_for_daemons;
  if (pod.mirror || daemon || (own && !rules.evicts_evacuator)) {
    handling.rule.clear();
    handling.treatment = Treatment::Stay;
  }
  if (!own) {
    protect_from_loss(handling, pod, rules);
  }
  return handling;
}

std::string_view describe_loss(BlockReason loss) {
  return loss == BlockReason::Unmanaged ? "has no controller, so nothing would re-create it"
                                        : "has an emptyDir on disk, whose data would be lost";
}

}  // namespace lifeboat
