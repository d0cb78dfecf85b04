#include "engine/fleet.hpp"

#include <algorithm>
#include <utility>

#include "core/base/find.hpp"
#include "core/pods/workload_history.hpp"
#include "core/report/events.hpp"
#include "core/stages/conditions.hpp"

namespace lifeboat::engine {
namespace {

bool concerns_lifeboat(const Node& node) {
  return !node.notices.empty() || node.record || !node.conditions.empty() || !node.unreadable_notices.empty() ||
         node.unreadable_record || node.unreadable_repair || node.labels.contains(cordon_label) ||
         std::ranges::any_of(node.taints, [](const Taint& each) {
           return each.key == leaving_taint_key && each.value != awaits_maintenance;
         });
}

}  // namespace

Fleet::Fleet(const Services& services, Log log, Limits limits, std::optional<std::set<std::string>> only)
    : services_(services),
      log_(std::move(log)),
      only_(std::move(only)),
      mode_{.paced = true, .is_starting = !only_, .leaves_when_drained = only_ && only_->size() == 1},
      catch_up_(services.loop, log_, "Node", [&nodes = services.nodes] { return nodes.catch_up(); }),
      admitter_(services_, log_, std::move(limits), evacuators_, catch_up_,
                [this](const std::string& name) { notify(nodes().find(name)); }),
      subscription_(services.nodes.subscribe_to_items([this](const Node& changed) { on_node_change(changed); })) {
  std::ranges::for_each(nodes().items(), [this](const auto& entry) { on_node_change(entry.second); });
  mode_.is_starting = false;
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
  const auto read = co_await services_.refresh_node(std::move(node_name));
  co_return read ? Result<>() : fail("reading the Node: {}", read.error().text());
}

const Evacuator* Fleet::find(const std::string& node_name) const {
  const auto* evacuator = find_value(evacuators_, node_name);
  return evacuator != nullptr ? evacuator->get() : nullptr;
}

DrainState Fleet::drain_state(const std::string& node_name) const {
  const TrackedNode* tracked = find_value(tracked_, node_name);
  DrainState state = tracked != nullptr ? tracked->drain_state.value_or(DrainState{}) : DrainState{};
  state.is_held_back = state.phase == DrainState::Phase::Waiting && admitter_.holds(node_name);
  return state;
}

void Fleet::emit_event(const Node& node, const KubeEvent& kube_event) {
  services_.reporter.emit_event(log_.with("node_name", node.name), node, kube_event);
}

void Fleet::describe(const Node& node, Evacuation& evacuation) const {
  if (std::string group = admitter_.group_of(node); !group.empty()) {
    evacuation.group = std::move(group);
  }
  if (const TrackedNode* tracked = find_value(tracked_, node.name);
      tracked != nullptr && tracked->uid == node.uid && evacuation.fate.empty() && evacuation.drainer.empty()) {
    const Evacuator& evacuator = *find(node.name);
    evacuation.history.add(evacuator.hurt());
    evacuation.history.add(harms_in(evacuator.workloads(), services_.client.now()));
    if (!evacuator.workloads().empty()) {
      evacuation.history.workloads = evacuator.workloads();
      std::erase_if(evacuation.history.workloads, [](const WorkloadHistory& each) { return !each.is_affected(); });
    }
  }
}

Evacuator& Fleet::evacuator_for(const Node& node) {
  std::unique_ptr<Evacuator>& evacuator = evacuators_[node.name];
  if (!evacuator) {
    tracked_[node.name] = {.uid = node.uid};
    evacuator = std::make_unique<Evacuator>(services_, node.name, only_ ? log_ : log_.with("node_name", node.name),
                                            mode_, [this, name = node.name] { on_planned(name); });
    evacuator->always_mutate(only_ ? NodeMutation() : add_notice_from_terminating_condition);
  }
  return *evacuator;
}

void Fleet::on_node_change(const Node& changed) {
  const Node* node = nodes().find(changed.name);
  by_machine_.set(changed.name, node != nullptr ? machine_key(node->provider_id) : "");
  // What was meant for a Node is not for its namesake.
  if (const TrackedNode* tracked = find_value(tracked_, changed.name);
      tracked != nullptr && (node == nullptr || node->uid != tracked->uid)) {
    admitter_.on_node_gone(changed, *find(changed.name));
    evacuators_.at(changed.name)->post_held_webhooks();
    leave(changed.name);
  }
  if (node != nullptr && (concerns_lifeboat(*node) || tracked_.contains(node->name)) &&
      (!only_ || only_->contains(node->name))) {
    evacuator_for(*node).wake();
  }
  notify(&changed);
}

void Fleet::on_planned(const std::string& name) {
  // One that has been forgotten can still plan once, before it is deleted.
  const Evacuator* evacuator = find(name);
  const Node* node = nodes().find(name);
  if (evacuator == nullptr || node == nullptr) {
    return;
  }
  if (std::exchange(tracked_.at(name).drain_state, evacuator->drain_state()) != evacuator->drain_state()) {
    admitter_.on_drain_state(evacuator->drain_state());
    notify(node);
  }
  if (!concerns_lifeboat(*node) && evacuator->is_at_rest()) {
    forget(name);
  }
}

// The caller can be one of the evacuator's own tasks.
void Fleet::forget(const std::string& name) {
  if (auto entry = evacuators_.extract(name)) {
    services_.loop.defer_delete(std::move(entry.mapped()));
    tracked_.erase(entry.key());
    admitter_.wake();
  }
}

void Fleet::leave(const std::string& node_name) {
  if (only_) {
    only_->erase(node_name);
  }
  forget(node_name);
}

void Fleet::expect_controller(const std::optional<NodeOwner>& controller) {
  admitter_.defer_to_controller(controller.has_value());
  std::ranges::for_each(evacuators_, [&](const auto& entry) { entry.second->expect_holder(controller); });
}

void Fleet::reconsider(const Node* node) {
  if (node == nullptr) {
    std::ranges::for_each(evacuators_, [](const auto& entry) { entry.second->wake(); });
    admitter_.wake();
  } else if (const auto* evacuator = find_value(evacuators_, node->name)) {
    (*evacuator)->wake();
  }
}

}  // namespace lifeboat::engine
