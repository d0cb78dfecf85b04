#include "core/notices/fencing.hpp"

#include <algorithm>

namespace lifeboat {

Notice fence_notice(std::string id, std::string description) {
  return {.kind = NoticeKind::Fenced, .source = "fence", .id = std::move(id), .description = std::move(description)};
}

void end_fence_if_rebooted(Notice& notice, const Node& node, Time now) {
  if (notice.kind == NoticeKind::Fenced && notice.is_active() && node.readiness == Readiness::Ready &&
      !node.boot_id.empty() && node.boot_id != notice.boot_id) {
    notice.end(ending::rebooted, now);
  }
}

bool is_back_from_fence(const Node& node) {
  return node.readiness == Readiness::Ready && !node.is_fenced() &&
         std::ranges::count(node.notices, NoticeKind::Fenced, &Notice::kind) > 0;
}

}  // namespace lifeboat
