#include "controllers/deletions/node_deletions.hpp"

#include <utility>

#include "engine/watches/pause_watch.hpp"
#include "store/node_patch.hpp"

namespace lifeboat::deletions {
namespace {

constexpr std::string_view source_of_deleted_node = source_name::node_deletion;
constexpr std::size_t max_nodes_at_once = 16;
constexpr Duration time_between_looks_at_pauses = 2s;
// Once the Node is gone, Kubernetes takes its pods and volumes to be free. But a hook can hold an instance for hours.
constexpr Duration longest_wait_for_power_off = 5min;

}  // namespace

NodeDeletions::NodeDeletions(const providers::Services& services, providers::Owners& owners,
                             providers::PowerWatch& power, bool enabled)
    : services_(services),
      owners_(owners),
      power_(power),
      enabled_(enabled),
      queue_(services.loop, max_nodes_at_once, std::bind_front(&NodeDeletions::reconcile, this)),
      node_changes_(services.fleet.subscribe(std::bind_front(&NodeDeletions::consider, this))),
      power_changes_(power.subscribe(std::bind_front(&NodeDeletions::consider, this))) {
  for (const auto& [name, node] : services.nodes.items()) {
    consider(&node);
  }
}

// Karpenter drains a deleted Node of its own and terminates its machine, and waits for that Node to go.
bool NodeDeletions::wants_finalizer(const Node& node) const { return enabled_ && !node.has_karpenters_finalizer; }

// Another install may have the flag that this one lacks, so only a finalizer in this controller's name is taken away.
bool NodeDeletions::has_wrong_finalizer(const Node& node) const {
  if (enabled_ && node.has_karpenters_finalizer) {
    return node.has_our_finalizer;
  }
  if (enabled_) {
    return !node.is_deleted && (!node.has_our_finalizer || node.finalizer_owner.empty());
  }
  return node.has_our_finalizer && services_.owns(node.finalizer_owner);
}

void NodeDeletions::consider(const Node* changed) {
  if (changed != nullptr && (has_wrong_finalizer(*changed) || changed->is_deleted)) {
    queue_.add(changed->name);
  }
}

Task<WorkQueue::Pass> NodeDeletions::reconcile(std::string node_name) {
  const Node* node = services_.nodes.find(node_name);
  if (node != nullptr && node->is_deleted && node->has_our_finalizer && wants_finalizer(*node)) {
    co_return co_await handle_deletion(*node);
  }
  deletions_.erase(node_name);
  if (node == nullptr || !has_wrong_finalizer(*node)) {
    co_return std::nullopt;
  }
  co_return co_await set_finalizer(*node, wants_finalizer(*node));
}

Task<WorkQueue::Pass> NodeDeletions::handle_deletion(Node node) {
  if (!owners_.has_synced()) {
    co_return 250ms;
  }
  DeletedNode& deletion = deletions_[node.name];
  if (deletion.node_uid != node.uid) {
    deletion = {.node_uid = node.uid};
  }
  const Ownership owner = owners_.of(node);
  const Notice* notice = node.find_event(source_of_deleted_node, node.uid);
  if (notice == nullptr) {
    const Notice report{.kind = NoticeKind::MachineDeletion,
                        .source = std::string(source_of_deleted_node),
                        .id = node.uid,
                        .provider = owner.provider,
                        .description = "The Node is being deleted"};
    services_.fleet.report(node, report);
    co_return std::nullopt;
  }
  const DrainState drain_state = services_.fleet.drain_state(node.name);
  const bool is_done = providers::is_done_with(node, notice, drain_state);
  const Power power = power_.of(node);
  // A stopped instance has still to be ended. One that is not found is so already.
  if (power == Power::Gone && (is_done || node.readiness != Readiness::Ready)) {
    co_return co_await set_finalizer(node, false);
  }
  if (!deletion.ended) {
    co_return is_done || (is_off(power) && !drain_state.is_paused()) ? co_await terminate_machine(node, owner, deletion)
                                                                     : WorkQueue::Pass();
  }
  const Duration left =
      std::chrono::ceil<Duration>(*deletion.ended + longest_wait_for_power_off - services_.loop.now());
  const providers::MachineApi* api = owners_.api(owner.provider);
  const bool waits_for_us = api != nullptr && api->platform().awaits_node_deletion;
  co_return is_off(power) || waits_for_us || left <= 0s ? co_await set_finalizer(node, false) : WorkQueue::Pass(left);
}

Task<WorkQueue::Pass> NodeDeletions::terminate_machine(Node node, Ownership owner, DeletedNode& deletion) {
  engine::Fleet& fleet = services_.fleet;
  const auto pauses = fleet.services().caches.pauses();
  if (!co_await pauses->confirm_none_covers(node.labels, services_.client.now())) {
    co_return time_between_looks_at_pauses;
  }
  providers::Provider* provider = owners_.provider(owner.provider);
  if (!services_.effects.permit("end the machine of a deleted Node", {{"node_name", node.name}})) {
    co_return std::nullopt;
  }
  if (provider == nullptr || !owner.obstacle.empty()) {
    if (std::exchange(deletion.last_error, owner.obstacle) != owner.obstacle) {
      fleet.emit_event(node, {.reason = "MachineLeftAlone",
                              .message = "The Node is let go, but its machine is left alone: " + owner.obstacle,
                              .warning = true});
    }
    co_return co_await set_finalizer(node, false);
  }
  const bool pods_remain = fleet.drain_state(node.name).phase != DrainState::Phase::Cleared;
  const auto ended = co_await provider->take_step(
      {.step = {.kind = StepKind::Replace}, .node = node, .pods_remain = pods_remain, .may_go_unreplaced = true});
  const Node* current = fleet.nodes().find(node.name);
  if (current == nullptr || current->uid != node.uid) {
    co_return 0s;
  }
  if (!ended) {
    if (std::exchange(deletion.last_error, ended.error().message) != ended.error().message) {
      fleet.emit_event(*current,
                       {.reason = "TerminationFailed",
                        .message = "The Node is kept, as its machine cannot be ended: " + ended.error().message,
                        .warning = true});
    }
    co_return std::unexpected(ended.error());
  }
  fleet.emit_event(*current, {.reason = "MachineEnded", .message = "Ending " + owner.machine});
  deletion.ended = services_.loop.now();
  power_.ask_soon(node.name);
  co_return 0s;
}

Task<WorkQueue::Pass> NodeDeletions::set_finalizer(Node node, bool present) {
  if (!services_.effects.permit("update the finalizers of Nodes")) {
    co_return std::nullopt;
  }
  const auto patched = co_await services_.client.call(
      store::patch_finalizer(node, present ? std::optional(services_.self.name) : std::nullopt));
  co_return failures_.note(kube::ignore_not_found(patched)) ? WorkQueue::Pass() : fail("{}", patched.error().text());
}

}  // namespace lifeboat::deletions
