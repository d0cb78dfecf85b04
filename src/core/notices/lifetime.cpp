#include "core/notices/lifetime.hpp"

#include <algorithm>

#include "core/notices/deadline.hpp"
#include "core/notices/fencing.hpp"

namespace lifeboat {
namespace {

constexpr Duration ended_notice_retention = 24h;

// A listing can lag this long behind an event that its owner has brought forward.
constexpr Duration listing_lag = 1h;
// EC2 stops or retires an instance some time on or after the date.
constexpr Duration longest_delay_of_stop = 24h;

// As opposed to maintenance from which the machine comes back by itself.
bool stops_machine(const Notice& notice) {
  return notice.code == "instance-retirement" || notice.code == "instance-stop" || notice.code == "Terminate";
}

bool is_maintenance_completed_by_reboot(const Notice& notice, const Node& node, Time now) {
  const Time start = notice.start.value_or(now);
  if (stops_machine(notice)) {
    return !notice.listed && start <= now;
  }
  // In NTH's place, the node's labels promise that a reboot ends its cordon.
  const bool is_promised = notice.code == "system-reboot" && node.record && node.record->labelled_for_reboot;
  const bool is_due = notice.code == "instance-reboot" || is_promised || start <= now + listing_lag;
  return start <= now || (is_due && notice.action >= Action::Cordon);
}

bool is_completed_by_reboot(const Notice& notice, const Node& node, Time now) {
  switch (notice.kind) {
    case NoticeKind::MachineDeletion:
      return notice.machine_gone.has_value();
    case NoticeKind::ASGLifecycle:
      return !notice.listed && !notice.hook.is_open();
    case NoticeKind::SpotInterruption:
      return notice.code != "terminate" || notice.deadline <= now;
    case NoticeKind::ScheduledEvent:
      return is_maintenance_completed_by_reboot(notice, node, now);
    default:
      return true;
  }
}

// The time after which a node that is still there has outlived the event, if there can be one.
std::optional<Time> over_by(const Notice& notice, const Node& node, const Cause& cause, Time now) {
  const auto stated = stated_deadline(notice, node);
  // What a source lists now was not over yesterday, whatever time it gives.
  const bool is_garbled = stated && ((notice.listed && *stated < notice.seen - 24h) ||
                                     (notice.kind == NoticeKind::SpotInterruption && *stated > notice.seen + 24h));
  const auto latest =
      std::max(notice.over_by(), stated && !is_garbled ? stated : time_of(deadline_of(notice, node, &cause, now)));
  switch (notice.kind) {
    case NoticeKind::MachineDeletion:
      return notice.machine_gone ? latest : std::nullopt;
    case NoticeKind::ASGLifecycle:
      return notice.listed ? std::nullopt : latest;  // A hook can hold a doomed instance for two days.
    case NoticeKind::ScheduledEvent:
      if (notice.listed) {
        return notice.window_end > notice.start && !stops_machine(notice) ? latest : std::nullopt;
      }
      return latest && stops_machine(notice) && !notice.window_end ? *latest + longest_delay_of_stop : latest;
    default:
      return latest;
  }
}

// Only its operation ends a Maintenance's notice, and a person may have removed that annotation.
bool has_lost_its_operation(const Notice& notice, const Node& node) {
  return notice.source == source_name::maintenance &&
         std::ranges::none_of(node.maintenances(),
                              [&](const Operation& each) { return notice.id.starts_with(each.uid + " "); });
}

}  // namespace

void end_if_over(Notice& notice, const Node& node, const Cause& cause, RequeueClock& clock) {
  if (has_lost_its_operation(notice, node)) {
    notice.end(ending::withdrawn, clock.now());
    return;
  }
  if (const auto expiry = notice.expiry ? notice.expiry : cause.fallback_expiry;
      expiry && clock.reached_or_requeue(*expiry)) {
    notice.end(ending::expired, clock.now());
    return;
  }
  end_fence_if_rebooted(notice, node, clock.now());
  if (node.readiness != Readiness::Ready || !is_reported_again(notice.kind)) {
    return;
  }
  const bool has_rebooted = !node.boot_id.empty() && !notice.boot_id.empty() && notice.boot_id != node.boot_id;
  const bool is_completed = has_rebooted && is_completed_by_reboot(notice, node, clock.now());
  if (!is_completed && !node.boot_id.empty()) {
    notice.boot_id = node.boot_id;
  }
  if (notice.listed && notice.lasts_while_listed) {
    return;
  }
  if (is_completed) {
    notice.end(ending::rebooted, clock.now());
    return;
  }
  if (const auto over = over_by(notice, node, cause, clock.now());
      over && clock.reached_or_requeue(*over + survival_time)) {
    notice.end(ending::survived, clock.now());
  }
}

void drop_long_ended_notices(Node& node, RequeueClock& clock) {
  std::erase_if(node.notices, [&](const Notice& notice) {
    return notice.done && !notice.listed && clock.reached_or_requeue(*notice.done + ended_notice_retention);
  });
}

}  // namespace lifeboat
