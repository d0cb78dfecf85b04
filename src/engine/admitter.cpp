#include "engine/admitter.hpp"

#include <algorithm>

#include "core/admission/admission.hpp"
#include "core/base/find.hpp"
#include "core/report/events.hpp"
#include "engine/fleet.hpp"

namespace lifeboat::engine {
namespace {

// Nodes that join or change their labels can free a slot too, but each look at them is a pass over all.
constexpr Duration regroup_interval = 1s;
constexpr Duration time_between_early_looks = 50ms;
// A command stores its notices one by one. When none has come for this long, every process has the same line, and so
// two commands agree on whose turn it is.
constexpr Duration time_for_batch_to_complete = 500ms;
constexpr Duration longest_wait_for_taints = 1min;
constexpr Duration time_for_controller_to_answer = 10s;

// A mutation that throws is reported by its node's evacuator, and must not hold up admission.
std::shared_ptr<Node> with_pending_changes(const Node& node, const Evacuator& evacuator, Time now) {
  try {
    return std::make_shared<Node>(evacuator.pending().with_mutations(node, now));
  } catch (const std::exception&) {
    return std::make_shared<Node>(node);
  }
}

// The other nodes of its gang that have begun, or do so now.
std::set<std::string> gang_nodes_of(const NodeProfile* profile, const std::string& name, const ClusterView& cluster,
                                    const Admissions& admissions) {
  std::set<std::string> names;
  for (const NodeView& each : profile != nullptr && profile->gang != 0 ? cluster.nodes : std::span<const NodeView>()) {
    const bool has_begun = each.state.phase == DrainState::Phase::Waiting ||
                           each.state.phase == DrainState::Phase::Draining ||
                           each.node->maintenance_under_way() != nullptr;
    if (each.profile != nullptr && each.profile->gang == profile->gang && each.node->name != name && has_begun &&
        !admissions.held_drains.contains(each.node->name)) {
      names.insert(each.node->name);
    }
  }
  return names;
}

bool is_waiting(const Evacuators::value_type& entry) {
  return entry.second->drain_state() && entry.second->drain_state()->phase == DrainState::Phase::Waiting;
}

}  // namespace

Admitter::Admitter(const Services& services, Log log, Limits limits, const Evacuators& evacuators,
                   kube::CatchUp& catch_up, std::function<void(const std::string&)> on_held)
    : services_(services),
      log_(std::move(log)),
      limits_(std::move(limits)),
      evacuators_(evacuators),
      catch_up_(catch_up),
      on_held_(std::move(on_held)),
      settling_drains_(services,
                       [this](const SettlingDrain& changed) {
                         if (changed.settling.has_timed_out && services_.policy.self.role != Role::Command) {
                           services_.reporter.emit_event(log_.with("node_name", changed.node_name),
                                                         {.name = changed.node_name},
                                                         unsettled_event(changed.settling));
                         }
                         wake();
                       }),
      reconciler_(services.client, "admission", 0s, std::bind_front(&Admitter::sync, this)) {
  // A spot drain needs the rules at hand. A person may lack the right to them, which matters only without a controller.
  if (services.policy.self.role != Role::Command) {
    watch_guards();
  }
  // The hold of the node that is next is all that is left of a drain whose Node has gone.
  for (const auto& [name, node] : services.nodes.items()) {
    for (const Notice& notice : node.notices) {
      if (notice.is_active() && notice.hold && notice.hold->settling_drain &&
          services.nodes.find(notice.hold->settling_drain->node_name) == nullptr) {
        settling_drains_.add(*notice.hold->settling_drain);
      }
    }
  }
}

void Admitter::watch_guards() {
  if (!pauses_) {
    pauses_ = services_.caches.pauses();
    rules_ = services_.caches.drain_rules();
    pause_changes_ = pauses_->subscribe(reconciler_.waker());
  }
}

void Admitter::on_node_gone(const Node& node, const Evacuator& evacuator) {
  settling_drains_.add(settling_drain_of(node, evacuator.settling()));
  holds_.erase(node.name);
  wake();
}

// Each sync is a pass over all drains, and in a storm none of them waits.
void Admitter::on_drain_state(const std::optional<DrainState>& changed) {
  if (has_waiting_ || (changed && changed->phase == DrainState::Phase::Waiting)) {
    wake();
  }
}

MachineFacts Admitter::facts_of(const Node& node) const {
  const Platforms* platforms = services_.caches.platforms;
  return platforms != nullptr ? platforms->facts_of(node) : MachineFacts{};
}

SettlingDrain Admitter::settling_drain_of(const Node& node, Settling settling) const {
  return {.node_name = node.name,
          .group = group_of(node),
          .is_control_plane = node.is_control_plane() || facts_of(node).is_control_plane,
          .batch = node.batch_notice() != nullptr ? node.batch_notice()->batch : "",
          .settling = std::move(settling)};
}

ClusterView Admitter::view(RequeueClock& clock) {
  ClusterView cluster{.pauses = pauses_->standing(clock), .unreadable = pauses_->hold()};
  const std::optional<Hold> unread_rules = rules_->hold();
  cluster.nodes.reserve(services_.nodes.items().size());
  for (const auto& [name, node] : services_.nodes.items()) {
    NodeView& each = cluster.nodes.emplace_back(&node, stored_drain_state(node), facts_of(node), profiles_.find(name));
    set_if_empty(each.machine.unread, unread_rules);
    const auto* evacuator = find_value(evacuators_, name);
    if (evacuator == nullptr) {
      if (node.record && node.record->settling.holds_slot(clock)) {
        settling_drains_.add(settling_drain_of(node, node.record->settling));
      }
      if (each.state.phase == DrainState::Phase::Waiting && abandoned_batches_.contains(node.batch_notice()->batch)) {
        each.state = {};
      }
      continue;
    }
    each.state = (*evacuator)->drain_state().value_or(each.state);
    if (each.state.is_settling() ||
        (each.state.workloads == DrainState::Workloads::TimedOut && node.batch_notice() != nullptr)) {
      cluster.settling.emplace_back(settling_drain_of(node, (*evacuator)->settling())).settling.has_timed_out =
          !each.state.is_settling();
    }
    // An operation counts from its admission, and one that cannot be stored counts as what it should be.
    if ((*evacuator)->pending().has_mutations() &&
        (node.operation_under_way() == nullptr || !each.state.write_error.empty())) {
      each.node = cluster.copies.emplace_back(with_pending_changes(node, **evacuator, clock.now())).get();
    }
  }
  std::ranges::move(settling_drains_.all(), std::back_inserter(cluster.settling));
  return cluster;
}

// Until a node has been planned, it is not certain whether it holds a slot.
bool Admitter::has_synced() const {
  const Platforms* platforms = services_.caches.platforms;
  return !pauses_->is_awaited() && !rules_->is_awaited() && (platforms == nullptr || !platforms->is_awaited()) &&
         std::ranges::all_of(evacuators_, [](const auto& entry) { return entry.second->drain_state().has_value(); });
}

// Null for a node that another process admits.
Evacuator* Admitter::decider_for(const std::string& node_name) const {
  const auto* evacuator = find_value(evacuators_, node_name);
  const Notice* notice = defers_ ? services_.nodes.find(node_name)->batch_notice() : nullptr;
  const bool is_controllers =
      notice != nullptr &&
      (notice->action != Action::None || services_.client.now() < notice->seen + time_for_controller_to_answer);
  return evacuator != nullptr && !is_controllers ? evacuator->get() : nullptr;
}

Task<Result<>> Admitter::sync(RequeueClock& clock) {
  has_waiting_ = std::ranges::any_of(evacuators_, is_waiting);
  if (has_waiting_) {
    clock.requeue_after(regroup_interval);
  }
  if (std::ranges::none_of(
          evacuators_, [this](const auto& each) { return is_waiting(each) && decider_for(each.first) != nullptr; })) {
    waiting_in_batches_ = 0;
    hold_back({});
    co_return {};
  }
  watch_guards();
  // The last leader's drains hold their slots, and a standby's watch may not have shown them.
  if (!catch_up_.is_fresh()) {
    co_await catch_up_.reach();
    wake();
  } else if (!has_synced()) {
    clock.requeue_after(time_between_early_looks);
  } else {
    // With a thousand nodes in line a round takes tens of milliseconds, and each of them asks for one.
    constexpr int rest_per_round = 3;
    const Instant began = services_.loop.now();
    decide(clock);
    if (const auto took = services_.loop.now() - began; took > 1ms) {
      co_await services_.loop.sleep_until(began + std::min<Instant::duration>(took * (1 + rest_per_round), 1s));
    }
  }
  co_return {};
}

void Admitter::decide(RequeueClock& clock) {
  ClusterView cluster = view(clock);
  std::vector<std::string> waiting;
  bool is_shared_line = false;
  for (const NodeView& each : cluster.nodes) {
    if (each.state.phase == DrainState::Phase::Waiting) {
      waiting.push_back(each.node->name);
      is_shared_line = is_shared_line || !evacuators_.contains(each.node->name);
    }
  }
  // Two commands agree on whose turn it is only if both go by the Nodes alone.
  for (NodeView& each : is_shared_line ? std::span(cluster.nodes) : std::span<NodeView>()) {
    each.profile = nullptr;
  }
  const Admissions admissions = admit(cluster, limits_);
  const bool has_choice = !admissions.drains.empty() && !is_shared_line;
  if (!has_choice || profiles_.is_ready_for(waiting, clock)) {
    hold_back(admissions.held_drains);
    start(cluster, admissions, clock);
  }
}

// No pod moves until the nodes that come later have their taints, or it could land on one of those and move twice.
bool Admitter::may_start_batches(const ClusterView& cluster) {
  const Instant now = services_.loop.now();
  std::size_t waiting = 0;
  bool is_tainting = false;
  for (const NodeView& each : cluster.nodes) {
    if (each.state.phase == DrainState::Phase::Waiting && each.node->batch_notice() != nullptr) {
      ++waiting;
      is_tainting = is_tainting || (holds(each.node->name) && !each.node->has_taint(leaving_taint_key) &&
                                    !evacuators_.at(each.node->name)->is_at_rest());
    }
  }
  if (std::exchange(waiting_in_batches_, waiting) < waiting) {
    batches_complete_at_ = now + time_for_batch_to_complete;
  }
  return now >= batches_complete_at_ + (is_tainting ? longest_wait_for_taints : 0s) &&
         (services_.policy.self.role != Role::Command || catch_up_.is_fresh(batches_complete_at_));
}

void Admitter::start(const ClusterView& cluster, const Admissions& admissions, RequeueClock& clock) {
  const bool starts_batches = may_start_batches(cluster);
  const Node* others_next = nullptr;
  for (const std::string& name : admissions.drains) {
    const Node& node = *services_.nodes.find(name);
    if (Evacuator* evacuator = decider_for(name); evacuator == nullptr) {
      if (others_next == nullptr && !evacuators_.contains(name)) {
        others_next = &node;
      }
    } else if (starts_batches || node.batch_notice() == nullptr) {
      evacuator->admit(gang_nodes_of(profiles_.find(name), name, cluster, admissions));
    } else {
      clock.requeue_after(time_between_early_looks);
    }
  }
  const OthersWork work{.overdue = others_next != nullptr ? OverdueWork::Routine : OverdueWork::None,
                        .progress = others_next != nullptr ? std::hash<std::string>()(others_next->name) : 0};
  if (may_take_over(work, other_command_, clock) && others_next != nullptr) {
    abandoned_batches_.insert(others_next->batch_notice()->batch);
  }
}

void Admitter::hold_back(const std::map<std::string, Hold>& holds) {
  std::erase_if(holds_, [&](const auto& each) { return !holds.contains(each.first); });
  bool is_settling_awaited = false;
  for (const auto& [name, hold] : holds) {
    is_settling_awaited = is_settling_awaited || hold.reason == HoldReason::Settling;
    Evacuator* evacuator = decider_for(name);
    const Hold* before = find_value(holds_, name);
    if (evacuator == nullptr || (before != nullptr && *before == hold)) {
      continue;
    }
    if (before == nullptr || before->reason != hold.reason) {
      evacuator->emit_event(hold_event(hold));
    }
    holds_[name] = hold;
    evacuator->hold(hold);
    on_held_(name);
  }
  settling_drains_.set_awaited(is_settling_awaited);
  if (std::exchange(is_settling_awaited_, is_settling_awaited) || is_settling_awaited) {
    for (const auto& [name, evacuator] : evacuators_) {
      evacuator->set_awaited(is_settling_awaited && evacuator->drain_state() &&
                             evacuator->drain_state()->is_settling());
    }
  }
}

}  // namespace lifeboat::engine
