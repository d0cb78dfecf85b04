#include "controllers/deletions/machine_deletions.hpp"

#include <utility>

#include "core/base/text.hpp"
#include "core/notices/listing.hpp"
#include "core/report/events.hpp"

namespace lifeboat::deletions {
namespace {

constexpr std::string_view notice_source = source_name::machine_deletion;
constexpr std::size_t max_at_once = 16;

std::string describe_hooks(const std::vector<providers::DrainHook>& hooks) {
  return excerpt(
      join(collect(hooks, [](const auto& hook) { return fmt::format("{} ({})", hook.name, hook.owner); }), ", "));
}

KubeEvent release_event(const Node& node, const DrainState& drain_state) {
  if (drain_state.phase == DrainState::Phase::Cleared) {
    return {.reason = "DrainSucceeded",
            .message = fmt::format("Node {} is drained, so the Machine is released", node.name)};
  }
  return {.reason = "DrainAbandoned",
          .message = fmt::format("Node {} {}, so the Machine is released with pods left", node.name,
                                 drain_state.is_out_of_time() ? "is out of time" : "is unreachable"),
          .warning = true};
}

}  // namespace

MachineDeletions::MachineDeletions(const providers::Services& services, providers::Owners& owners,
                                   providers::MachineApi& api)
    : services_(services),
      owners_(owners),
      api_(api),
      failures_(services.loop, services.log, fmt::format("update {}s", api.platform().kind)),
      queue_(services.loop, max_at_once, std::bind_front(&MachineDeletions::reconcile, this)),
      machine_changes_(
          api.subscribe_to_items([this](const providers::Machine& changed) { queue_.add(changed.key()); })),
      other_changes_(owners.subscribe([this](const providers::Machine* changed) {
        if (changed == nullptr) {
          look_at_all();
        }
      })),
      node_changes_(services.fleet.subscribe_to_items([this](const Node& changed) { on_node_change(changed); })) {}

void MachineDeletions::look_at_all() {
  for (const auto& [key, machine] : api_.machines().items()) {
    if (api_.platform().has_hooks() && machine.is_deleted == machine.has_our_hook) {
      queue_.add(key);
    }
  }
  for (const auto& [name, node] : services_.nodes.items()) {
    if (providers::is_being_reclaimed(node)) {
      on_node_change(node);
    }
  }
}

bool MachineDeletions::is_paused(const providers::Machine& machine) const {
  return machine.is_paused || owners_.facts_of(machine).pause;
}

bool MachineDeletions::is_due_to_go(const providers::Machine& machine) const {
  const Node* node = api_.node_of(machine);
  return machine.is_deleted ? machine.has_our_hook : node != nullptr && providers::is_being_reclaimed(*node);
}

void MachineDeletions::on_node_change(const Node& changed) {
  const auto machines = api_.machines_of(changed);
  const bool is_reclaimed = providers::is_being_reclaimed(changed) && services_.nodes.find(changed.name) != nullptr;
  for (const providers::Machine* machine : machines) {
    if (machine->is_deleted || is_reclaimed) {
      queue_.add(machine->key());
    }
  }
  if (!is_reclaimed) {
    ownerless_.erase(changed.name);
  } else if (machines.size() == 1) {
    ownerless_.insert(changed.name);  // Its Machine is about to go, which is no news.
  } else if (api_.platform().has_hooks() && api_.machines().has_synced() && ownerless_.insert(changed.name).second) {
    services_.fleet.emit_event(
        changed, {.reason = "NoSingleOwner",
                  .message = fmt::format("{} name this node, so none is deleted", count_of(machines.size(), "Machine")),
                  .warning = true});
  }
}

Task<WorkQueue::Pass> MachineDeletions::reconcile(std::string key) {
  const providers::Machine* machine = api_.machines().find(key);
  if (machine != nullptr && !api_.is_ours(*machine)) {
    const auto done = co_await disown(*machine);
    co_return done ? WorkQueue::Pass() : fail("{}", done.error().text());
  }
  // Its Cluster may be paused. A drain that is asked for meanwhile is held, and says why.
  const bool is_unread = machine != nullptr && owners_.facts_of(*machine).unread && is_due_to_go(*machine);
  if (machine != nullptr && is_due_to_go(*machine) && owners_.is_awaited()) {
    co_return 100ms;
  }
  if (machine == nullptr || !machine->is_deleted || !machine->has_our_hook || api_.node_of(*machine) != nullptr) {
    without_node_since_.erase(key);
  } else if (const Instant since = without_node_since_.try_emplace(key, services_.loop.now()).first->second;
             !services_.fleet.catch_up().is_fresh(since)) {
    co_return 100ms;  // It would be released at once.
  }
  if (machine == nullptr) {
    reported_.erase(key);
    co_return std::nullopt;
  }
  const auto done = co_await (machine->is_deleted ? handle_deletion(*machine) : keep(*machine));
  co_return done ? WorkQueue::Pass(is_unread ? std::optional<Duration>(1s) : std::nullopt)
                 : fail("{}", done.error().text());
}

// It may have got our hook before the cluster was named, and nobody else would release it.
Task<kube::ApiResult<>> MachineDeletions::disown(providers::Machine machine) {
  if (!machine.has_our_hook || !services_.owns_hook(machine.hook_owner)) {
    co_return {};
  }
  co_return co_await write(machine, patch_hook(api_.platform(), machine, std::nullopt), "remove the pre-drain hook");
}

Task<kube::ApiResult<>> MachineDeletions::keep(providers::Machine machine) {
  if (!api_.ambiguity().empty()) {
    co_return {};
  }
  kube::ApiResult<> hooked;
  if (api_.platform().has_hooks() &&
      (!machine.has_our_hook || machine.hook_owner.empty() || machine.hook_is_outdated)) {
    hooked =
        co_await write(machine, patch_hook(api_.platform(), machine, services_.scope.hook_holder(services_.self.name)),
                       "add the pre-drain hook");
  }
  // After a conflict the hook gets another try. If it is refused, the replacement matters more.
  if (!hooked && hooked.error().code == 409) {
    co_return hooked;
  }
  const auto replaced = co_await replace_if_reclaimed(machine.key());
  co_return replaced ? hooked : replaced;
}

Task<kube::ApiResult<>> MachineDeletions::replace_if_reclaimed(std::string key) {
  const providers::Machine* found = api_.machines().find(key);
  const Node* node = found != nullptr ? api_.node_of(*found) : nullptr;
  if (node == nullptr || !providers::is_being_reclaimed(*node) || owners_.is_awaited() || is_paused(*found) ||
      owners_.facts_of(*found).unread || owners_.machine_of(*node) != found) {
    co_return {};
  }
  const providers::Machine machine = *found;
  if (const Ownership owner = owners_.of(*node); !owner.can_take(StepKind::Replace)) {
    emit_once(machine, {.reason = "MachineKept",
                        .message = fmt::format("Node {} is being reclaimed, and its machine is kept: {}", node->name,
                                               owner.obstacle.empty() ? "nothing would re-create it" : owner.obstacle),
                        .warning = true});
    co_return {};
  }
  auto call = terminate_machine(api_.platform(), machine);
  if (!call) {
    co_return {};
  }
  const KubeEvent kube_event{.reason = "SpotInterruption",
                             .message = fmt::format("To be replaced, as node {} is being reclaimed", node->name)};
  co_return co_await write(machine, std::move(*call), fmt::format("delete the {}", api_.platform().kind), kube_event);
}

Task<kube::ApiResult<>> MachineDeletions::handle_deletion(providers::Machine machine) {
  if (!machine.has_our_hook) {
    co_return {};  // Released already, or deleted before it had our hook: the platform's own drain sees to it.
  }
  const Node* node = api_.node_of(machine);
  const Notice* notice = node != nullptr ? node->find_event(notice_source, machine.uid) : nullptr;
  const DrainState drain_state = node != nullptr ? services_.fleet.drain_state(node->name) : DrainState{};
  if (notice == nullptr && node != nullptr && node->readiness != Readiness::Unreachable &&
      std::ranges::any_of(node->maintenances(), &Operation::awaits_surge)) {
    emit_once(machine,
              {.reason = "DrainWaiting", .message = "The drain waits until the Machine's replacement is Ready"});
    co_return {};
  }
  KubeEvent outcome;
  json::value no_second_drain;
  switch (next_deletion_step(machine, is_paused(machine), node, notice, drain_state)) {
    case providers::DeletionStep::Pause:
      emit_once(machine,
                {.reason = "DrainPaused", .message = "The Machine or its Cluster is paused, so it is not released"});
      co_return {};
    case providers::DeletionStep::AwaitOthers:
      emit_once(machine,
                {.reason = "DrainWaiting",
                 .message = "The drain waits for other pre-drain hooks: " + describe_hooks(machine.other_hooks)});
      co_return {};
    case providers::DeletionStep::Evacuate:
      evacuate(machine, *node);
      co_return {};
    case providers::DeletionStep::Skip:
      if (notice != nullptr && notice->is_active()) {
        Notice ended = *notice;
        ended.end(ending::cancelled, services_.client.now());
        services_.fleet.report(*node, ended);
      }
      outcome = {.reason = "DrainSkipped",
                 .message = node == nullptr ? "The Machine has no Node, so it is released"
                                            : "The drain is not wanted, so the Machine is released"};
      break;
    case providers::DeletionStep::Release:
      evacuate(machine, *node);
      outcome = release_event(*node, drain_state);
      if (drain_state.is_out_of_time() && providers::has_spent_drain_timeout(*notice, services_.client.now())) {
        no_second_drain = api_.platform().skip_platform_drain(machine, services_.client.now());
      }
      break;
  }
  if (const auto unread = owners_.facts_of(machine).unread) {
    emit_once(machine, {.reason = "DrainPaused", .message = "The Machine is not released, since " + unread->message});
    co_return {};
  }
  const providers::Platform& platform = api_.platform();
  kube::Call release = patch_hook(platform, machine, std::nullopt, no_second_drain);
  release.priority = {.purpose = kube::Purpose::Status};
  co_return co_await write(machine, std::move(release), "release the Machine", outcome);
}

void MachineDeletions::evacuate(const providers::Machine& machine, const Node& node) {
  const Notice report{.kind = NoticeKind::MachineDeletion,
                      .source = std::string(notice_source),
                      .id = machine.uid,
                      .provider = std::string(api_.name()),
                      .description = fmt::format("Machine {} is being deleted", machine.key()),
                      .timeout = machine.drain_timeout};
  const engine::NodeMutation mutation = [report](Node& mutated, Time now) { apply_report(mutated, report, now); };
  if (!engine::is_stored(mutation, node, services_.client.now())) {
    services_.fleet.mutate(node, machine.uid, mutation);
    return;
  }
  const DrainState drain_state = services_.fleet.drain_state(node.name);
  if (drain_state.is_held_back) {
    emit_once(machine,
              {.reason = "DrainQueued", .message = fmt::format("Node {} waits for its turn to be drained", node.name)});
  } else if (node.is_being_drained()) {
    emit_once(machine, {.reason = "DrainStarted", .message = "Draining node " + node.name});
  }
  if (!drain_state.blockers.empty()) {
    emit_once(machine, blocked_event(drain_state.blockers));
  }
}

Task<kube::ApiResult<>> MachineDeletions::write(const providers::Machine& machine, kube::Call call,
                                                std::string_view what, std::optional<KubeEvent> on_success) {
  if (!services_.effects.permit(what, {{"machine", machine.key()}, {"node_name", machine.node_name}})) {
    co_return {};
  }
  const auto sent = co_await api_.send(std::move(call));
  if (sent && on_success) {
    emit_once(machine, *on_success);
  }
  if (sent) {
    failures_.resolve();
  } else if (sent.error().code != 409) {
    failures_.report(fmt::format("trying to {}: {}", what, sent.error().text()));
  }
  co_return sent;
}

void MachineDeletions::emit_once(const providers::Machine& machine, const KubeEvent& kube_event) {
  if (!reported_[machine.key()]
           .insert(machine.uid + (kube_event.reason.empty() ? kube_event.message : kube_event.reason))
           .second) {
    return;
  }
  api_.emit_event(machine, kube_event);
  if (api_.machines().find(machine.key()) == nullptr) {
    reported_.erase(machine.key());
  }
}

}  // namespace lifeboat::deletions
