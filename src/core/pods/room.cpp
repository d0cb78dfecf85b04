#include "core/pods/room.hpp"

#include <algorithm>

namespace lifeboat {

bool needs_room(const Pod& pod, const Handling& handling) {
  return handling.treatment == Treatment::Evict && pod.ready && !pod.deletion && !pod.finished &&
         !pod.owner_kind.empty() && !pod.from_daemon_set && !pod.is_detached();
}

bool is_advised_to_rebalance(const Node& node) {
  return std::ranges::any_of(node.notices, [](const Notice& each) {
    return each.is_active() && each.kind == NoticeKind::RebalanceRecommendation;
  });
}

bool may_have_placeholders(const Node& node) {
  const bool makes_room = node.is_being_drained() && node.terms() != nullptr && node.terms()->make_room;
  return !node.progress().finished && (makes_room || is_advised_to_rebalance(node));
}

}  // namespace lifeboat
