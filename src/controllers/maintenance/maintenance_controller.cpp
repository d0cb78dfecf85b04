#include "controllers/maintenance/maintenance_controller.hpp"

#include "core/base/find.hpp"
#include "core/maintenance/pool_health.hpp"
#include "store/custom_resources.hpp"

namespace lifeboat::maintenance {
namespace {

// No watch tells when an answer of Prometheus has grown stale, or when something unreadable can be read again.
constexpr Duration time_between_looks = 1s;

// Of all that could make a node matter to a round while it is not under way. A heartbeat changes none of it.
std::size_t fingerprint_of(const Node& node, const DrainState& state) {
  std::string text = fmt::format("{} {} {} {} {} {} {} {} {}", node.uid, node.unschedulable, node.is_deleted,
                                 node.taints.size(), node.busy_mark, node.do_not_disrupt, node.is_being_upgraded,
                                 std::to_underlying(state.phase), state.is_settling());
  for (const HealthCondition& each : node.health) {
    text += fmt::format("\n{}={} {}", each.type, each.status, each.since.time_since_epoch().count());
  }
  std::ranges::for_each(node.notices, [&](const Notice& each) { text += each.stored; });
  std::ranges::for_each(node.operations, [&](const Operation& each) { text += each.uid + each.stored; });
  return std::hash<std::string>()(text) ^ node.labels.hash();
}

}  // namespace

MaintenanceController::MaintenanceController(const providers::Services& services, providers::Owners& owners,
                                             providers::StepRouter& router, Prometheus prometheus, bool enabled)
    : services_(services),
      owners_(owners),
      router_(router),
      pauses_(services.caches.pauses()),
      has_prometheus_(prometheus.http != nullptr),
      hold_while_(services.loop, std::move(prometheus), wake_),
      operations_(services, enabled, wake_),
      steps_(services.fleet, router, wake_),
      marks_(services),
      // A round looks at every node, so a burst of changes shares one.
      reconciler_(services.client, "maintenance", 100ms, std::bind_front(&MaintenanceController::sync, this)) {
  subscriptions_ = {pauses_->subscribe(reconciler_.waker()), router.subscribe(reconciler_.waker()),
                    services.fleet.subscribe_to_items([this](const Node& changed) { on_node_change(changed); })};
  if (enabled) {
    maintenances_.emplace(services.client, services.log,
                          kube::Query{.what = "the Maintenances", .path = std::string(store::maintenances_path)},
                          store::decode_maintenance);
    statuses_.emplace(services, *maintenances_);
    subscriptions_.push_back(maintenances_->subscribe(reconciler_.waker()));
  }
}

void MaintenanceController::on_node_change(const Node& changed) {
  const Node* node = services_.nodes.find(changed.name);
  if (node == nullptr) {
    fingerprints_.erase(changed.name);
  }
  if (known_.empty() && changed.maintenances().empty() && !changed.has_taint(leaving_taint_key)) {
    return;
  }
  const bool is_followed =
      node == nullptr || node->maintenance_under_way() != nullptr || operations_.is_following(changed.name);
  const std::size_t fresh = is_followed ? 0 : fingerprint_of(*node, services_.fleet.drain_state(node->name));
  if (is_followed || std::exchange(fingerprints_[changed.name], fresh) != fresh) {
    wake_();
  }
}

bool MaintenanceController::has_synced() const {
  return (!maintenances_ || (maintenances_->is_ready() && !maintenances_->is_awaited())) && !owners_.is_awaited() &&
         !pauses_->is_awaited() && !router_.is_awaited();
}

// A Pause, or the pausing or deletion of a Maintenance, may have gone unseen.
std::optional<Hold> MaintenanceController::hold_while_unread() const {
  const auto hold = pauses_->hold();
  return hold || !maintenances_ ? hold : hold_if_unreadable(maintenances_->read_error());
}

// Returns whether there is a Maintenance or an operation to see to.
bool MaintenanceController::remember_maintenances() {
  std::set<std::string> needed;
  for (const auto& [name, node] : services_.nodes.items()) {
    for (const Operation& operation : node.maintenances()) {
      has_seen_operations_ = has_seen_operations_ || operations_.is_ours(operation);
      if (operation.phase != Operation::Phase::Done) {
        needed.insert(operation.uid);
      }
      if (operations_.is_ours(operation)) {
        router_.follow(node, operation);
      }
    }
  }
  std::erase_if(known_, [&](const auto& entry) { return !needed.contains(entry.first); });
  std::ranges::for_each(known_, [](auto& entry) { entry.second.is_deleted = true; });
  static const kube::Cache<Maintenance>::Items none;
  for (const auto& [name, maintenance] : maintenances_ ? maintenances_->items() : none) {
    known_.insert_or_assign(maintenance.uid, maintenance);
    if (!maintenance.is_complete) {
      needed.insert(maintenance.uid);
      router_.follow(maintenance.steps);
    }
  }
  return !needed.empty();
}

MaintenanceController::Pools MaintenanceController::plan_all_pools(RequeueClock& clock) {
  std::vector<const Maintenance*> open;
  for (const auto& [uid, maintenance] : known_) {
    if (!maintenance.is_deleted && !maintenance.is_complete) {
      open.push_back(&maintenance);
    }
  }
  std::ranges::sort(open, {}, [](const Maintenance* each) { return std::tie(each->created, each->name); });
  Pools pools{.cluster = services_.fleet.view(clock)};
  pools.reports = plan_pools(open, pools.cluster,
                             {.hold_while = hold_while_.holds(), .replacements = replacements_.states()}, clock);
  return pools;
}

Task<Result<>> MaintenanceController::sync(RequeueClock& clock) {
  const bool has_work = remember_maintenances();
  // A standby's watch may not have shown which nodes the last leader has begun.
  if (has_work && !services_.fleet.catch_up().is_fresh()) {
    co_await services_.fleet.catch_up().reach();
    wake_();
    co_return {};
  }
  if (!has_synced() || (has_work && hold_while_unread())) {
    clock.requeue_after(time_between_looks);
  }
  if (!has_synced()) {
    co_return {};
  }
  operations_.forget_what_is_over();
  active_nodes_.clear();
  Pools pools = has_work ? plan_all_pools(clock) : Pools{};
  for (PoolReport& report : pools.reports) {
    report.warnings = warnings_for(*report.maintenance, report.members, has_prometheus_);
  }
  idle_checks_.follow(pools.reports, clock);
  replacements_.follow(pools.reports);
  resume_operations(pools);
  begin_nodes(pools, clock);
  fail_unwritable_nodes(pools.cluster, clock.now());
  for (const auto& [name, node] : services_.nodes.items()) {
    for (const Operation& operation : node.maintenances()) {
      if (operation.phase != Operation::Phase::Done) {
        active_nodes_.insert(name);
        const Node& subject = node;
        controllers::with_node_isolated(services_.loop, node, clock, [&] { follow(subject, operation, pools, clock); });
      }
    }
    if (const Operation* operation = node.maintenance_under_way(); active_nodes_.contains(name)) {
      steps_.follow_pods(node, operation != nullptr && operations_.is_ours(*operation) ? operation : nullptr, clock);
    }
  }
  steps_.keep_only(active_nodes_);
  std::erase_if(errors_reported_, [this](const auto& each) { return !active_nodes_.contains(each.first); });
  if (statuses_) {
    statuses_->publish(pools.reports);
  }
  co_return {};
}

void MaintenanceController::resume_operations(const Pools& pools) {
  for (const PoolReport& report : pools.reports) {
    for (const auto& [name, operation] : report.records.resumed) {
      if (services_.effects.permit("carry a node's maintenance over to its new Node", {{"node_name", name}})) {
        operations_.store(*services_.nodes.find(name), change_to(operation));
      }
    }
  }
}

void MaintenanceController::begin_nodes(Pools& pools, RequeueClock& clock) {
  std::set<std::string> moving;
  std::set<std::string> queried;
  std::vector<const PoolReport*> beginning;
  for (PoolReport& report : pools.reports) {
    if (may_begin(report, clock)) {
      beginning.push_back(&report);
      moving.insert(report.maintenance->uid);
    } else if (!report.admission.is_stopped && !report.under_way.empty()) {
      moving.insert(report.maintenance->uid);
    }
    if (report.admission.needs_hold_while) {
      queried.insert(report.maintenance->uid);
      clock.requeue_after(time_between_looks);
    }
  }
  hold_while_.keep_only(queried);
  // Any controller that reads the Maintenances can tell that one is over.
  const auto is_spent = [this](const Operation& each) {
    return each.phase == Operation::Phase::Done && (maintenances_ || operations_.is_ours(each));
  };
  marks_.follow({.reports = pools.reports,
                 .moving = moving,
                 .is_spent = is_spent,
                 .keeps_taints = maintenances_ || has_seen_operations_});
  if (marks_.is_tainting()) {
    return;
  }
  for (const PoolReport* report : beginning) {
    for (const Node* node : report->admission.nodes) {
      Operation operation = begin_operation(*report->maintenance, *node, report->max_unavailable, clock.now(),
                                            owners_.facts_of(*node).surge);
      if (const StepCheck* check = steps_.status_of(*node, nullptr, {}).check;
          check != nullptr && report->maintenance->replaces()) {
        operation.scaling_group = check->scaling_group;
      }
      operations_.store(*services_.nodes.find(node->name), change_to(operation));
    }
  }
}

// Whether the nodes that admission has chosen pass holdWhile, and each of their steps can be taken.
bool MaintenanceController::may_begin(PoolReport& report, RequeueClock& clock) {
  const Maintenance& maintenance = *report.maintenance;
  MaintenanceAdmission& admission = report.admission;
  // The pool's size, by which a replacement is waited for, has to be stored first.
  bool is_ready = admission.needs_hold_while && hold_while_.is_open(maintenance) &&
                  maintenance.pool_size == report.pool_size && !maintenance.lacks_records;
  if (admission.nodes.empty()) {
    return false;
  }
  // Which nodes go first is known only once their pods are.
  const bool is_chosen = services_.fleet.profiles().is_ready_for(collect(report.due, &Node::name), clock);
  is_ready = is_ready && is_chosen;
  std::optional<Hold> hold = hold_while_unread();
  for (const Node* node : is_chosen ? admission.nodes : std::vector<const Node*>{}) {
    std::vector<providers::StepRequest> requests = requests_for_steps(maintenance, *node);
    active_nodes_.insert(node->name);
    static const StepCheck needless;
    const StepCheck* check = requests.empty() ? &needless : steps_.check(std::move(requests), clock);
    is_ready = is_ready && check != nullptr;
    if (!hold && check != nullptr && check->hold) {
      hold = Hold{check->hold->reason, describe_impossible_step(check->step, node->name, *check->hold)};
    }
  }
  if (hold || (!is_ready && report.under_way.empty())) {
    admission.hold = hold;
    const bool is_between_nodes = !hold && report.done > 0;
    if (report.under_way.empty() && !is_between_nodes) {
      report.phase = PoolReport::Phase::Waiting;
    }
  }
  return is_ready && !hold &&
         services_.effects.permit("begin a node's maintenance",
                                  {{"maintenance", maintenance.name}, {"node_name", admission.nodes.front()->name}});
}

// The failure cannot be stored either, but it counts from now on, and is stored once the Node can be written again.
void MaintenanceController::fail_unwritable_nodes(const ClusterView& cluster, Time now) {
  for (const NodeView& each : cluster.nodes) {
    const Operation* operation = each.state.write_error.empty() ? nullptr : each.node->maintenance_under_way();
    const Node& stored = *services_.nodes.find(each.node->name);
    if (operation != nullptr && operations_.pending(stored, operation->uid) != nullptr) {
      Operation failed = as_failed(*operation, "its Node cannot be updated: " + each.state.write_error, now);
      report_failure(stored, failed);
      operations_.store(stored, change_to(failed));
      wake_();
    }
  }
}

MaintenanceNodePlan MaintenanceController::decide(const Node& node, const Operation& operation, const Pools& pools,
                                                  RequeueClock& clock) const {
  const Maintenance* maintenance = find_value(known_, operation.uid);
  const PoolReport* report =
      find_pointer(pools.reports, [&](const PoolReport& each) { return each.maintenance == maintenance; });
  MaintenanceNodeInputs inputs{
      .node = node,
      .maintenance = maintenance,
      .is_called_off = maintenance == nullptr || maintenance->is_deleted,
      .is_stopped = report != nullptr && report->admission.is_stopped,
      .is_paused = pools.cluster.pause_on(node) || hold_while_unread(),
      .is_outside_window = report != nullptr && report->is_outside_window,
      .awaited_replacement = report != nullptr ? value_at(report->records.surges, node.name) : "",
      .drain = services_.fleet.drain_state(node.name),
      .status = steps_.status_of(node, &operation, operations_.responsible_since(node, operation.uid))};
  if (const Hold* hold = report != nullptr ? find_value(report->held_steps, node.name) : nullptr) {
    inputs.hold = *hold;
  } else if (const NodeView* view =
                 report == nullptr ? find_pointer(pools.cluster.nodes,
                                                  [&](const NodeView& each) { return each.node->name == node.name; })
                                   : nullptr) {
    inputs.hold = hold_on_step(*view, {}, pools.cluster);
  }
  if (const StepCheck* check = inputs.status.check;
      check != nullptr && check->hold && operation.phase == Operation::Phase::Stepping) {
    inputs.status.error = check->hold->message;
  }
  MaintenanceNodePlan plan = plan_maintenance_node(operation, inputs, clock);
  // The step can be the end of the Node, so the Maintenance has to know of it first.
  if (plan.step_to_take != nullptr && report != nullptr && !maintenance->has_outdated_crd &&
      !maintenance->records.has_step(node.name, *operation.step)) {
    plan.step_to_take = nullptr;
  }
  return plan;
}

void MaintenanceController::follow(const Node& node, const Operation& operation, const Pools& pools,
                                   RequeueClock& clock) {
  if (operations_.pending(node, operation.uid) != nullptr || steps_.is_calling(node.name)) {
    return;
  }
  MaintenanceNodePlan plan = decide(node, operation, pools, clock);
  if (!operations_.claim(node, operation,
                         plan.step_to_take != nullptr || controllers::changes_node(plan.change, node, clock.now()),
                         clock)) {
    return;
  }
  if (auto& next = plan.change.operation; next && next->phase == Operation::Phase::Failed) {
    report_failure(node, *next);
  }
  if (operations_.store(node, plan.change) && plan.step_to_take != nullptr) {
    steps_.take(request_for_step(known_.at(operation.uid), node, *plan.step_to_take),
                [this, name = node.name] { return decide_step(name); });
  }
  if (std::exchange(errors_reported_[node.name], plan.step_error) != plan.step_error && !plan.step_error.empty()) {
    services_.fleet.emit_event(node, {.reason = "MaintenanceBlocked",
                                      .message = "A step cannot be taken, and will be tried again: " + plan.step_error,
                                      .warning = true});
  }
}

std::optional<engine::StepRunner::Decision> MaintenanceController::decide_step(const std::string& node_name) {
  const Node* node = services_.nodes.find(node_name);
  const Operation* operation = node != nullptr ? node->maintenance_under_way() : nullptr;
  remember_maintenances();
  if (operation == nullptr || !operations_.is_ours(*operation) ||
      operations_.pending(*node, operation->uid) != nullptr || !has_synced()) {
    return std::nullopt;
  }
  RequeueClock clock(services_.client.now());
  const Step* step = decide(*node, *operation, plan_all_pools(clock), clock).step_to_take;
  return step != nullptr
             ? std::optional(engine::StepRunner::Decision{request_for_step(known_.at(operation->uid), *node, *step)})
             : std::nullopt;
}

void MaintenanceController::report_failure(const Node& node, Operation& failed) {
  operations_.report_once(node, failed,
                          fmt::format("Maintenance {} has failed on this node: {}", failed.spec_name, failed.failure));
}

}  // namespace lifeboat::maintenance
