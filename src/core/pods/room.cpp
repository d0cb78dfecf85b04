#include "core/pods/room.hpp"

namespace lifeboat {

bool needs_room(const Pod& pod, const Handling& handling) {
  return handling.treatment == Treatment::Evict && pod.ready && !pod.deletion && !pod.finished &&
         !pod.owner_kind.empty() && !pod.from_daemon_set && !pod.is_detached();
}

bool may_have_placeholders(const Node& node) {
  const bool makes_room = node.is_being_drained() && node.terms() != nullptr && node.terms()->make_room;
  return !node.progress().finished && (makes_room || node.has_notice(NoticeKind::RebalanceRecommendation));
}

}  // namespace lifeboat
