#include "core/stages/nth.hpp"

#include <utility>

#include "core/base/text.hpp"
#include "core/notices/listing.hpp"

namespace lifeboat::nth {
namespace {

constexpr std::string_view maintenance_source = "aws-metadata/maintenance";
constexpr std::string_view uncordon_after_reboot = "UncordonAfterReboot";

}  // namespace

std::string_view kind_of(const Notice& notice) {
  // In the order of NoticeKind. The last three are ours alone.
  constexpr std::array<std::string_view, 8> kinds = {
      "SPOT_ITN",      "REBALANCE_RECOMMENDATION", "SCHEDULED_EVENT", "STATE_CHANGE",
      "ASG_LIFECYCLE", "MACHINE_DELETION",         "REPAIR",          "MANUAL"};
  return kinds.at(std::to_underlying(notice.kind));
}

std::string monitor_of(const Notice& notice) {
  return std::string(notice.source == "aws-queue" ? "SQS" : kind_of(notice)) + "_MONITOR";
}

void adopt_marks(Node& node, const Policy& policy, Time now) {
  const std::string id(node.labels.find(event_id_label).value_or(""));
  if (id.empty() || node.record || node.unreadable_record || !policy.booted) {
    return;
  }
  Record& record = node.record.emplace(Record{.cordoned = node.labels.find(action_label) == uncordon_after_reboot,
                                              .excluded_from_load_balancers = node.load_balancer_exclusion == name,
                                              .labelled_for_reboot = true});
  for (const Taint& taint : node.taints) {
    if (taint.key == taint_key_of(NoticeKind::ScheduledEvent)) {
      record.taints.push_back({.key = taint.key, .effect = taint.effect});
    }
  }
  Notice notice{.kind = NoticeKind::ScheduledEvent,
                .source = std::string(maintenance_source),
                .id = id,
                .description = "Maintenance that aws-node-termination-handler began to drain for",
                .listed = true,
                .action = Action::Cordon};
  const auto marked = parse_integer(node.labels.find(action_time_label).value_or(""));
  if (marked && *marked <= std::chrono::floor<Seconds>(*policy.booted).time_since_epoch().count()) {
    notice.end(ending::rebooted, now);
  }
  apply_report(node, notice, now);
}

void label_for_reboot(Node& node, Record& record, const Notice& cause) {
  if (cause.source != maintenance_source || cause.code == "system-maintenance" || !is_label_value(cause.id) ||
      node.labels.find(event_id_label)) {
    return;
  }
  record.labelled_for_reboot = true;
  node.labels.add(event_id_label, cause.id);
  if (record.cordoned) {
    node.labels.add(action_label, uncordon_after_reboot);
    node.labels.add(action_time_label,
                    std::to_string(std::chrono::floor<Seconds>(cause.seen).time_since_epoch().count()));
  }
}

std::vector<Echo> echo(const Announcement& announcement, bool drains) {
  const std::string& reason = announcement.reason;
  if (reason == "Cordon") {
    return {{{.reason = "PreDrain", .message = "Pre-drain task successfully executed"}, "pre-drain"},
            {announcement, drains ? "" : "cordon"}};
  }
  if (reason == "CordonAndDrain") {
    return {{announcement, "cordon-and-drain"},
            {{.reason = "PostDrain", .message = "Post-drain task successfully executed"}, "post-drain"}};
  }
  if (reason == "DeadlineMissed") {
    return {{announcement},
            {{.reason = "CordonAndDrainError", .message = announcement.message, .warning = true}, "cordon-and-drain"}};
  }
  if (reason == "Uncordon" || reason == "UncordonError") {
    return {{announcement, "uncordon"}};
  }
  return {{announcement, reason == "CordonError" ? "cordon" : ""}};
}

}  // namespace lifeboat::nth
