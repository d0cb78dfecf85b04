#include "engine/fleet.hpp"

#include <algorithm>
#include <utility>

#include "core/base/assert.hpp"
#include "core/report/events.hpp"
#include "core/stages/conditions.hpp"
#include "runtime/supervise.hpp"
#include "store/node_patch.hpp"

namespace lifeboat::engine {
namespace {

// Nodes that join or change their labels can free a slot too, but each look at them is a pass over all.
constexpr Duration regroup_interval = 1s;

bool concerns_lifeboat(const Node& node) {
  return !node.notices.empty() || node.record || !node.conditions.empty() || !node.unreadable_notices.empty() ||
         node.unreadable_record || node.unreadable_episode || node.labels.contains(cordon_label) ||
         std::ranges::any_of(node.taints, [](const Taint& each) {
           return each.key == leaving_taint_key && each.value != awaits_maintenance;
         });
}

}  // namespace

Fleet::Fleet(const Services& services, Log log, Limits limits)
    : services_(services),
      log_(std::move(log)),
      limits_(std::move(limits)),
      catch_up_(services.loop, log_, [&nodes = services.nodes] { return nodes.catch_up(); }),
      work_due_(services.loop),
      subscription_(services.nodes.subscribe([this](const Node* changed) {
        if (changed != nullptr) {
          on_node_change(*changed);
        }
      })),
      pause_changes_(pauses_->subscribe([this](const Pause*) { admit_soon(); })),
      tasks_(services.loop) {
  for (const auto& [name, node] : nodes().items()) {
    on_node_change(node);
    for (const Notice& notice : node.notices) {
      if (const Hold* hold = notice.is_active() && notice.hold ? &*notice.hold : nullptr;
          hold != nullptr && hold->settling_drain && nodes().find(hold->settling_drain->node_name) == nullptr) {
        settling_drains_.add(*hold->settling_drain);
      }
    }
  }
  is_starting_ = false;
  tasks_.spawn(retry_on_exception(services.loop, "admission", [this] { return run(); }));
}

std::vector<const Node*> Fleet::nodes_on(const std::string& machine) const {
  std::vector<const Node*> found;
  for (const std::string& name : by_machine_.find(machine)) {
    // After a list, the cache is ahead of the index while its listeners are being told.
    if (const Node* node = nodes().find(name); node != nullptr && machine_key(node->provider_id) == machine) {
      found.push_back(node);
    }
  }
  return found;
}

Task<Result<>> Fleet::refresh(std::string node_name) {
  const auto node = co_await services_.client.call(store::get_node(node_name));
  if (!node) {
    co_return fail("reading the Node: {}", node.error().text());
  }
  services_.nodes.update_from_response(JsonView(*node));
  co_return {};
}

DrainState Fleet::drain_state(const std::string& node_name) const {
  const auto tracked = tracked_.find(node_name);
  if (tracked == tracked_.end()) {
    return {};
  }
  DrainState drain_state = tracked->second.drain_state.value_or(DrainState{});
  drain_state.is_held_back = tracked->second.hold.has_value();
  return drain_state;
}

void Fleet::mutate(const Node& node, std::string key, NodeMutation mutation) {
  evacuator_for(node).mutate(std::move(key), std::move(mutation));
}

void Fleet::emit_event(const Node& node, const KubeEvent& kube_event) {
  services_.reporter.emit_event(log_.with("node_name", node.name), node, kube_event);
}

void Fleet::describe(const Node& node, Evacuation& evacuation) const {
  if (std::string group = group_of(node, limits_, facts_of(node)); !group.empty()) {
    evacuation.group = std::move(group);
  }
  const auto tracked = tracked_.find(node.name);
  if (tracked != tracked_.end() && tracked->second.node_uid == node.uid && evacuation.fate.empty()) {
    evacuation.history.add(tracked->second.evacuator->hurt());
  }
}

Evacuator& Fleet::evacuator_for(const Node& node) {
  TrackedNode& tracked = tracked_[node.name];
  if (!tracked.evacuator) {
    tracked.node_uid = node.uid;
    tracked.evacuator = std::make_unique<Evacuator>(services_, node.name, log_.with("node_name", node.name),
                                                    Mode{.paced = true, .is_starting = is_starting_},
                                                    [this, name = node.name] { on_planned(name); });
    tracked.evacuator->always_mutate(add_notice_from_terminating_condition);
  }
  return *tracked.evacuator;
}

void Fleet::on_node_change(const Node& changed) {
  const Node* node = nodes().find(changed.name);
  by_machine_.set(changed.name, node != nullptr ? machine_key(node->provider_id) : "");
  const auto tracked = tracked_.find(changed.name);
  if (tracked != tracked_.end() && (node == nullptr || node->uid != tracked->second.node_uid)) {
    settling_drains_.add(settling_drain_of(changed, *tracked->second.evacuator));
    // What was meant for a Node is not for its namesake. The caller can be one of the evacuator's own tasks.
    tracked->second.evacuator->post_held_webhooks();
    services_.loop.defer_delete(std::move(tracked->second.evacuator));
    tracked_.erase(tracked);
    admit_soon();
  }
  if (node != nullptr && (concerns_lifeboat(*node) || tracked_.contains(node->name))) {
    evacuator_for(*node).wake();
  }
  listeners_.notify(&changed);
}

void Fleet::on_planned(const std::string& name) {
  TrackedNode& tracked = tracked_.at(name);
  if (const auto drain_state = tracked.evacuator->drain_state(); tracked.drain_state != drain_state) {
    tracked.drain_state = drain_state;
    if (!drain_state || drain_state->phase != DrainState::Phase::Waiting) {
      tracked.hold.reset();
    }
    admission_due_ = true;
    listeners_.notify(nodes().find(name));
  }
  if (can_retire(name, tracked)) {
    retiring_.insert(name);
  }
  if (admission_due_ || !retiring_.empty()) {
    work_due_.notify();
  }
}

bool Fleet::can_retire(const std::string& name, const TrackedNode& tracked) const {
  const Node* node = nodes().find(name);
  return node != nullptr && !concerns_lifeboat(*node) && !tracked.evacuator->has_unsaved_work();
}

Task<> Fleet::run() {
  const Loop& loop = services_.loop;
  for (Instant admitted_at = loop.now();;) {
    for (const std::string& name : std::exchange(retiring_, {})) {
      if (const auto tracked = tracked_.find(name); tracked != tracked_.end() && can_retire(name, tracked->second)) {
        tracked_.erase(tracked);
      }
    }
    if (admission_due_ || (someone_waits_ && loop.now() >= admitted_at + regroup_interval)) {
      admission_due_ = false;
      admitted_at = loop.now();
      admit({});
    }
    if (someone_waits_ && !catch_up_.is_fresh()) {
      co_await catch_up_.reach();
      admission_due_ = true;
      continue;
    }
    co_await work_due_.wait_until(someone_waits_ ? std::optional(admitted_at + regroup_interval) : std::nullopt);
  }
}

Admissions Fleet::admit_all(FleetView view) {
  RequeueClock clock(services_.client.now());
  view.pauses = pauses_->standing(clock);
  if (!add_drains(view)) {
    view.drains.clear();
  }
  Admissions admissions = lifeboat::admit(std::move(view), limits_);
  for (const std::string& name : admissions.drains) {
    tracked_.at(name).evacuator->admit();
  }
  bool is_settling_awaited = false;
  for (const auto& [name, hold] : admissions.held_drains) {
    hold_back(name, hold);
    is_settling_awaited = is_settling_awaited || hold.reason == HoldReason::Settling;
  }
  settling_drains_.set_awaited(is_settling_awaited);
  for (const auto& [name, tracked] : tracked_) {
    tracked.evacuator->set_awaited(is_settling_awaited && tracked.drain_state && tracked.drain_state->is_settling);
  }
  return admissions;
}

// Returns false if no drain waits, or if it is not yet certain which nodes hold a slot.
bool Fleet::add_drains(FleetView& view) {
  someone_waits_ = std::ranges::any_of(tracked_, [](const auto& entry) {
    return entry.second.evacuator->drain_state().value_or(DrainState{}).phase == DrainState::Phase::Waiting;
  });
  if (!someone_waits_) {
    return false;
  }
  const std::optional<Hold> unread = pauses_->hold() ? pauses_->hold() : rules_->hold();
  for (const auto& [name, tracked] : tracked_) {
    const auto state = tracked.evacuator->drain_state();
    if (!state) {
      return false;  // Its first plan brings us back here.
    }
    const Node* node = nodes().find(name);
    assert_that(node != nullptr, "a node is tracked only while it is in the cache");
    view.drains.push_back({.node = node, .state = *state, .machine = facts_of(*node)});
    if (MachineFacts& machine = view.drains.back().machine; !machine.unread) {
      machine.unread = unread;
    }
    if (state->is_settling && state->phase != DrainState::Phase::Draining) {
      view.settling.push_back(settling_drain_of(*node, *tracked.evacuator));
    }
  }
  std::ranges::move(settling_drains_.all(), std::back_inserter(view.settling));

  // The last leader's drains hold their slots, and a standby's watch may not have shown them.
  const Platforms* platforms = services_.caches.platforms;
  if (!catch_up_.is_fresh() || pauses_->is_awaited() || rules_->is_awaited() ||
      (platforms != nullptr && platforms->is_awaited())) {
    return false;
  }
  for (const auto& [name, node] : nodes().items()) {
    const MachineFacts machine = facts_of(node);
    ++view.group_sizes[group_of(node, limits_, machine)];
    if (node.unschedulable && (node.is_control_plane() || machine.is_control_plane)) {
      view.cordoned_control_planes.push_back(name);
    }
  }
  return true;
}

SettlingDrain Fleet::settling_drain_of(const Node& node, const Evacuator& evacuator) const {
  const MachineFacts machine = facts_of(node);
  return {.node_name = node.name,
          .group = group_of(node, limits_, machine),
          .is_control_plane = node.is_control_plane() || machine.is_control_plane,
          .settling = evacuator.settling()};
}

void Fleet::on_settling_drain_change(const SettlingDrain& changed) {
  if (changed.settling.has_timed_out) {
    emit_event({.name = changed.node_name}, unsettled_event(changed.settling));
  }
  admit_soon();
}

MachineFacts Fleet::facts_of(const Node& node) const {
  const Platforms* platforms = services_.caches.platforms;
  return platforms != nullptr ? platforms->facts_of(node) : MachineFacts{};
}

void Fleet::reconsider(const Node* node) {
  if (node == nullptr) {
    std::ranges::for_each(tracked_, [](const auto& entry) { entry.second.evacuator->wake(); });
    admit_soon();
  } else if (const auto tracked = tracked_.find(node->name); tracked != tracked_.end()) {
    tracked->second.evacuator->wake();
  }
}

void Fleet::admit_soon() {
  admission_due_ = true;
  work_due_.notify();
}

void Fleet::hold_back(const std::string& name, const Hold& hold) {
  TrackedNode& tracked = tracked_.at(name);
  if (tracked.hold == hold) {
    return;
  }
  if (!tracked.hold || tracked.hold->reason != hold.reason) {
    tracked.evacuator->emit_event(hold_event(hold));
  }
  tracked.hold = hold;
  tracked.evacuator->hold(hold);
  listeners_.notify(nodes().find(name));
}

}  // namespace lifeboat::engine
