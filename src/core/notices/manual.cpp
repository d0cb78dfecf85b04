#include "core/notices/manual.hpp"

#include <algorithm>

#include "core/notices/listing.hpp"
#include "core/stages/conditions.hpp"
#include "core/stages/marks.hpp"

namespace lifeboat {
namespace {

bool is_standing_manual(const Notice& notice) { return notice.kind == NoticeKind::Manual && notice.is_active(); }

}  // namespace

const Notice* find_manual_notice(const Node& node) {
  const auto found = std::ranges::find_if(node.notices, is_standing_manual);
  return found == node.notices.end() ? nullptr : &*found;
}

void request_drain(Node& node, const ManualDrain& request, Time now) {
  if (find_manual_notice(node) == nullptr) {
    std::string id = format_time(now);
    while (node.find_event("cli", id) != nullptr) {
      id += '+';
    }
    apply_report(node, {.kind = NoticeKind::Manual, .source = "cli", .id = id, .description = request.description},
                 now);
  }
  Notice& notice = *std::ranges::find_if(node.notices, is_standing_manual);
  notice.deadline = request.time_allowed ? now + *request.time_allowed : notice.deadline;
  notice.pod_grace = request.pod_grace ? request.pod_grace : notice.pod_grace;
  notice.replace_first = notice.replace_first || request.replace_first;
}

void withdraw_manual_notices(Node& node, Time now) {
  for (Notice& notice : node.notices) {
    if (is_standing_manual(notice)) {
      notice.end(ending::withdrawn, now);
    }
  }
}

void undo_unheld_marks(Node& node) {
  if (is_marked_for_unreadable_notice(node)) {
    return;
  }
  Verdict verdict;
  for (const Notice& notice : node.notices) {
    verdict.held = std::max(verdict.held, notice.is_active() ? notice.action : Action::None);
  }
  if (verdict.held < Action::Drain) {
    remove_drain_conditions(node);
  }
  mark(node, verdict, node.progress(), {}, false);
}

}  // namespace lifeboat
