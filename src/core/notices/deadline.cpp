#include "core/notices/deadline.hpp"

namespace lifeboat {
namespace {

std::optional<Time> earliest_hook_deadline(const Node& node) {
  Earliest earliest;
  for (const Notice& notice : node.notices) {
    earliest.offer(notice.is_active() && !notice.hook.name.empty() ? notice.deadline : std::nullopt);
  }
  return earliest.get();
}

std::optional<Time> stated_deadline(const Notice& notice, const Node& node) {
  if (notice.deadline) {
    return notice.deadline;
  }
  if (notice.timeout) {
    const auto from = notice.start ? notice.start : notice.drain_began;
    return from ? std::optional(*from + *notice.timeout) : std::nullopt;
  }
  if (lacks_its_hook(notice)) {
    return earliest_hook_deadline(node);
  }
  return notice.kind == NoticeKind::ScheduledEvent ? notice.start : std::nullopt;
}

}  // namespace

bool lacks_its_hook(const Notice& notice) {
  return notice.kind == NoticeKind::ASGLifecycle && !notice.deadline && notice.hook.name.empty();
}

std::optional<Deadline> deadline_of(const Notice& notice, const Node& node, const Cause* cause) {
  if (const auto stated = stated_deadline(notice, node)) {
    const bool is_spent = cause != nullptr && cause->spent_deadline == stated;
    return is_spent ? std::nullopt : std::optional(Deadline{.time = *stated, .is_known = true});
  }
  return cause != nullptr ? cause->fallback_deadline : std::nullopt;
}

std::optional<Deadline> stored_deadline_of(const Notice& notice, const Node& node) {
  const Terms* terms = node.terms();
  return deadline_of(notice, node, terms != nullptr ? terms->find_cause(notice.name) : nullptr);
}

}  // namespace lifeboat
