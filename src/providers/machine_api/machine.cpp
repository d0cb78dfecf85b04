#include "providers/machine_api/machine.hpp"

#include <algorithm>

namespace lifeboat::providers {

bool names(const Machine& machine, const Node& node, bool named_node_exists) {
  const bool both_have_ids = !machine.provider_id.empty() && !node.provider_id.empty();
  const bool same_id = both_have_ids && machine_key(machine.provider_id) == machine_key(node.provider_id);
  // A management cluster holds other clusters' Machines, whose Nodes can have the names of ours.
  return machine.node_name == node.name ? same_id || !both_have_ids : same_id && !named_node_exists;
}

bool is_done_with(const Node& node, const Notice* notice, const DrainState& drain_state) {
  // With no kubelet, waiting changes nothing. No budget is passed by this: the pods that one protects are not touched.
  // A platform goes on with the drain itself, so its Machine need not wait for more than the first answers.
  const bool is_platforms = notice != nullptr && notice->source == source_name::machine_deletion;
  const bool is_unreachable_and_asked =
      (drain_state.effort != DrainState::Effort::Evicting || (is_platforms && drain_state.has_asked_for_all_pods)) &&
      node.readiness == Readiness::Unreachable;
  return notice != nullptr && notice->action >= Action::Cordon &&
         (drain_state.allows_termination() || is_unreachable_and_asked);
}

DeletionStep next_deletion_step(const Machine& machine, bool is_paused, const Node* node, const Notice* notice,
                                const DrainState& drain_state) {
  if (is_paused) {
    return DeletionStep::Pause;
  }
  if (node == nullptr || machine.skips_drain || (notice != nullptr && !notice->is_active())) {
    return DeletionStep::Skip;
  }
  if (!machine.other_hooks.empty() && notice == nullptr) {
    return DeletionStep::AwaitOthers;
  }
  return is_done_with(*node, notice, drain_state) ? DeletionStep::Release : DeletionStep::Evacuate;
}

bool is_being_reclaimed(const Node& node) {
  return std::ranges::any_of(node.notices, [](const Notice& notice) {
    return notice.kind == NoticeKind::SpotInterruption && notice.is_active() && notice.action == Action::Drain;
  });
}

bool has_spent_drain_timeout(const Notice& notice, Time now) {
  return notice.timeout && notice.drain_began && *notice.drain_began + *notice.timeout <= now;
}

}  // namespace lifeboat::providers
