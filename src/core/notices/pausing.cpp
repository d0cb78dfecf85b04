#include "core/notices/deadline.hpp"
#include "core/notices/lifetime.hpp"

namespace lifeboat {

bool can_be_paused(const Notice& notice) {
  const bool has_date = notice.kind == NoticeKind::ScheduledEvent && (notice.start || notice.deadline);
  return !traits_of(notice.kind).takes_machine && !has_date;
}

void pause(Notice& notice, const Hold& why, Time now) {
  notice.paused_at = notice.paused_at.value_or(now);
  notice.hold = why;
}

void resume(Notice& notice, const Node& node, Time now) {
  const auto since = std::exchange(notice.paused_at, std::nullopt);
  if (!since) {
    return;
  }
  notice.hold.reset();
  if (!can_be_paused(notice)) {  // The cloud has named a time meanwhile.
    return;
  }
  const Duration lost = std::max(now - *since, 0ms);
  if (notice.deadline > since) {
    *notice.deadline += lost;
  }
  if (repairs_dead_node(notice, node) && notice.drain_began) {
    notice.drain_began = std::min(std::max(*notice.drain_began, node.readiness_since) + lost, now);
  }
  if (auto& from = notice.start ? notice.start : notice.drain_began; from && notice.timeout) {
    *from += *from + *notice.timeout > *since ? lost : 0ms;
  }
}

}  // namespace lifeboat
