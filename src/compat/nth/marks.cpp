#include "compat/nth/marks.hpp"

#include "compat/nth/names.hpp"
#include "core/base/text.hpp"
#include "core/notices/listing.hpp"
#include "runtime/files.hpp"

namespace lifeboat::nth {
namespace {

constexpr std::string_view event_id_label = reboot_labels[0];
constexpr std::string_view action_label = reboot_labels[1];
constexpr std::string_view action_time_label = reboot_labels[2];
constexpr std::string_view maintenance_source = "aws-metadata/maintenance";
constexpr std::string_view uncordon_after_reboot = "UncordonAfterReboot";

bool wants_taint(const Notice& cause) {
  return cause.kind != NoticeKind::StateChange && cause.code != "system-maintenance";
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

}  // namespace

void adopt_marks(Node& node, Time booted, Time now) {
  const std::string id(node.labels.find(event_id_label).value_or(""));
  if (id.empty() || node.record || node.unreadable_record) {
    return;
  }
  Record record{.cordoned = node.labels.find(action_label) == uncordon_after_reboot,
                .excluded_from_load_balancers = node.load_balancer_exclusion == name,
                .labelled_for_reboot = true};
  for (const Taint& taint : node.taints) {
    if (taint.key == traits_of(NoticeKind::ScheduledEvent).taint_key) {
      record.taints.push_back({.key = taint.key, .effect = taint.effect});
    }
  }
  node.record = std::move(record);
  Notice notice{.kind = NoticeKind::ScheduledEvent,
                .source = std::string(maintenance_source),
                .id = id,
                .description = "Maintenance that aws-node-termination-handler began to drain for",
                .listed = true,
                .action = Action::Cordon};
  const auto marked = parse_integer(node.labels.find(action_time_label).value_or(""));
  if (marked && *marked <= std::chrono::floor<Seconds>(booted).time_since_epoch().count()) {
    notice.end(ending::rebooted, now);
  }
  apply_report(node, notice, now);
}

MarkStyle mark_style() { return {.wants_taint = wants_taint, .add_labels = label_for_reboot}; }

std::optional<Time> boot_time(const std::string& uptime_file, Time now, const Log& log) {
  const auto text = read_file(uptime_file.empty() ? "/proc/uptime" : uptime_file);
  const auto uptime = text ? parse_duration(text->substr(0, text->find_first_of(" \r\n")) + "s") : std::nullopt;
  if (!uptime) {
    log.warn("Cannot read the uptime, so a cordon of aws-node-termination-handler's would stay",
             {{"file", uptime_file}});
  }
  return uptime ? std::optional(now - *uptime) : std::nullopt;
}

}  // namespace lifeboat::nth
