#include "core/notices/lifetime.hpp"

#include "core/base/assert.hpp"
#include "core/notices/deadline.hpp"

namespace lifeboat {
namespace {

constexpr Duration ended_notice_retention = 24h;

// Whether a node that comes back, or never leaves, shows the notice to be over.
bool can_be_outlived(const Notice& notice) {
  switch (notice.kind) {
    case NoticeKind::Manual:
    case NoticeKind::Repair:
      return false;
    case NoticeKind::MachineDeletion:
      return notice.machine_gone.has_value();
    case NoticeKind::ASGLifecycle:
      return !notice.listed;  // A hook can hold a doomed instance for two days.
    case NoticeKind::SpotInterruption:
    case NoticeKind::RebalanceRecommendation:
    case NoticeKind::ScheduledEvent:
    case NoticeKind::StateChange:
      return true;
  }
  assert_exhaustive();
}

// A reboot long before the maintenance is not that maintenance, and none releases a hook or stops a termination.
bool is_still_to_come(const Notice& notice, Time now) {
  const bool is_doomed =
      notice.kind == NoticeKind::SpotInterruption && notice.code == "terminate" && notice.deadline > now;
  return (notice.action < Action::Cordon && notice.start > now) || notice.hook.is_open() || is_doomed;
}

}  // namespace

void end_if_over(Notice& notice, const Node& node, const Cause& cause, Moment& moment) {
  if (const auto expiry = notice.expiry ? notice.expiry : cause.fallback_expiry;
      expiry && moment.has_reached(*expiry)) {
    notice.end(ending::expired, moment.now());
    return;
  }
  if (node.readiness != Readiness::Ready || !can_be_outlived(notice)) {
    return;
  }
  if (!node.boot_id.empty() && notice.boot_id != node.boot_id) {
    if (!notice.boot_id.empty() && !is_still_to_come(notice, moment.now())) {
      notice.end(ending::rebooted, moment.now());
      return;
    }
    notice.boot_id = node.boot_id;
  }
  const auto over_by = std::max(notice.over_by(), time_of(deadline_of(notice, node, &cause)));
  if (over_by && moment.has_reached(*over_by + survival_time)) {
    notice.end(ending::survived, moment.now());
  }
}

void drop_long_ended_notices(Node& node, Moment& moment) {
  std::erase_if(node.notices, [&](const Notice& notice) {
    return notice.done && !notice.listed && moment.has_reached(*notice.done + ended_notice_retention);
  });
}

}  // namespace lifeboat
