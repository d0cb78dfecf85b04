#include "controllers/maintenance/maintenance_controller.hpp"

#include "runtime/supervise.hpp"
#include "store/maintenance.hpp"

namespace lifeboat::maintenance {
namespace {

// A round looks at every node, so a burst of changes shares one.
constexpr Duration time_between_rounds = 100ms;
// Nothing tells when a gate's or a check's answer has grown stale.
constexpr Duration time_between_looks = 1s;
constexpr Duration longest_sleep = 30s;

// Of all that could make a node matter to a round while it is not under way. A heartbeat changes none of it.
std::size_t fingerprint_of(const Node& node) {
  std::string text = fmt::format("{} {} {} {} {} {}", node.uid, node.unschedulable, node.is_deleted, node.taints.size(),
                                 node.busy_mark, node.is_being_upgraded);
  for (const HealthCondition& each : node.health) {
    text += fmt::format("\n{}={} {}", each.type, each.status, each.since.time_since_epoch().count());
  }
  std::ranges::for_each(node.notices, [&](const Notice& each) { text += each.stored; });
  std::ranges::for_each(node.visits, [&](const Visit& each) { text += each.uid + each.stored; });
  return std::hash<std::string>()(text) ^ node.labels.hash();
}

std::optional<Visit> visit_on(const Node& node, const std::string& uid) {
  const Visit* visit = node.find_visit(uid);
  return visit != nullptr ? std::optional(*visit) : std::nullopt;
}

}  // namespace

MaintenanceController::MaintenanceController(const providers::Services& services, providers::Owners& owners,
                                             Prometheus prometheus, bool enabled)
    : services_(services),
      owners_(owners),
      leading_since_(services.client.now()),
      woken_(services.loop),
      pauses_(services.evacuations.services().caches.pauses()),
      hold_while_(services.loop, std::move(prometheus), [this] { wake(); }),
      steps_(services, owners, std::bind_front(&MaintenanceController::order_on, this), [this] { wake(); }),
      marks_(services),
      tasks_(services.loop) {
  subscriptions_ = {services.evacuations.subscribe([this](const Node* changed) {
                      if (changed != nullptr) {
                        on_node_change(*changed);
                      }
                    }),
                    pauses_->subscribe([this](const Pause*) { wake(); })};
  if (enabled) {
    maintenances_.emplace(services.client, services.log,
                          kube::Query{.what = "the Maintenances", .path = std::string(store::maintenances_path)},
                          store::decode_maintenance);
    statuses_.emplace(services, *maintenances_);
    subscriptions_.push_back(maintenances_->subscribe([this](const Maintenance*) { wake(); }));
  }
  tasks_.spawn(retry_on_exception(services.loop, "maintenance", [this] { return run(); }));
}

void MaintenanceController::wake() {
  is_woken_ = true;
  woken_.notify();
}

void MaintenanceController::on_node_change(const Node& changed) {
  const Node* node = services_.evacuations.nodes().find(changed.name);
  if (node == nullptr) {
    fingerprints_.erase(changed.name);
  }
  if (known_.empty() && changed.visits.empty() && !changed.has_taint(leaving_taint_key)) {
    return;
  }
  if (node == nullptr || node->visit_under_way() != nullptr || unsaved_.contains(changed.name)) {
    wake();
  } else if (const std::size_t fresh = fingerprint_of(*node); fingerprints_[changed.name] != fresh) {
    fingerprints_[changed.name] = fresh;
    wake();
  }
}

bool MaintenanceController::has_synced() const {
  return (!maintenances_ || (maintenances_->is_ready() && !maintenances_->is_awaited())) && !owners_.is_awaited() &&
         !pauses_->is_awaited() && !steps_.is_awaited();
}

// A Pause, or the pausing or deletion of a Maintenance, may have gone unseen.
std::optional<Hold> MaintenanceController::hold_while_unread() const {
  const auto hold = pauses_->hold();
  return hold || !maintenances_ ? hold : hold_if_unreadable(maintenances_->read_error());
}

Task<> MaintenanceController::run() {
  Loop& loop = services_.loop;
  kube::CatchUp& catch_up = services_.evacuations.catch_up();
  for (;;) {
    is_woken_ = false;
    remember_maintenances();
    // A standby's watch may not have shown which nodes the last leader has begun.
    if (!known_.empty() && !catch_up.is_fresh()) {
      co_await catch_up.reach();
      continue;
    }
    RequeueClock clock(services_.client.now());
    if (has_synced()) {
      do_round(clock);
    }
    if (!has_synced() || (!known_.empty() && hold_while_unread())) {
      clock.reached_or_requeue(clock.now() + time_between_looks);
    }
    const auto limit =
        clock.next() ? std::optional(loop.now() + std::min(*clock.next() - clock.now(), longest_sleep)) : std::nullopt;
    co_await loop.sleep(time_between_rounds);
    if (!is_woken_) {
      co_await woken_.wait_until(limit);
    }
  }
}

void MaintenanceController::remember_maintenances() {
  std::set<std::string> needed;
  for (const auto& [name, node] : services_.evacuations.nodes().items()) {
    if (const Visit* visit = node.visit_under_way(); visit != nullptr && is_ours(*visit)) {
      needed.insert(visit->uid);
      steps_.follow(node, *visit);
    }
  }
  std::erase_if(known_, [&](const auto& entry) { return !needed.contains(entry.first); });
  for (auto& [uid, maintenance] : known_) {
    maintenance.is_deleted = true;
  }
  static const kube::Cache<Maintenance>::Items none;
  for (const auto& [name, maintenance] : maintenances_ ? maintenances_->items() : none) {
    known_.insert_or_assign(maintenance.uid, maintenance);
    if (!maintenance.is_complete) {
      steps_.follow(maintenance);
    }
  }
}

const Maintenance* MaintenanceController::find_standing(const std::string& uid) const {
  const auto found = known_.find(uid);
  const Maintenance* live = found != known_.end() && maintenances_ ? maintenances_->find(found->second.name) : nullptr;
  return live != nullptr && live->uid == uid && !live->is_deleted ? live : nullptr;
}

PoolInputs MaintenanceController::gather() const {
  PoolInputs subject{.gates = hold_while_.holds()};
  for (const auto& [uid, maintenance] : known_) {
    if (!maintenance.is_deleted && !maintenance.is_complete) {
      subject.maintenances.push_back(&maintenance);
    }
  }
  std::ranges::sort(subject.maintenances, {},
                    [](const Maintenance* each) { return std::tie(each->created, each->name); });
  if (!subject.maintenances.empty()) {
    for (const auto& [name, node] : services_.evacuations.nodes().items()) {
      subject.nodes.push_back({&node, node.is_control_plane() || owners_.facts_of(node).is_control_plane});
    }
  }
  return subject;
}

void MaintenanceController::do_round(RequeueClock& clock) {
  std::erase_if(unsaved_, [&](const auto& entry) {
    const Node* node = services_.evacuations.nodes().find(entry.first);
    return node == nullptr || engine::is_stored(entry.second, *node, clock.now());
  });
  std::erase_if(beginning_, [this](const std::string& name) { return !unsaved_.contains(name); });
  std::ignore = pauses_->standing(clock);  // For when one runs out.
  const PoolInputs subject = gather();
  std::vector<PoolReport> reports;
  if (!subject.maintenances.empty()) {
    reports =
        plan_pools(subject, std::bind_front(&engine::Evacuations::admit_maintenance, &services_.evacuations), clock);
  }
  stopped_.clear();
  std::set<std::string> moving;
  std::set<std::string> gated;
  std::vector<std::pair<const Maintenance*, const Node*>> cleared;
  for (PoolReport& report : reports) {
    const std::string& uid = report.maintenance->uid;
    for (const Node* node : clear_for_start(report)) {
      cleared.emplace_back(report.maintenance, node);
      moving.insert(uid);
    }
    if (report.admission.is_stopped) {
      stopped_.insert(uid);
    } else if (!report.under_way.empty()) {
      moving.insert(uid);
    }
    if (report.admission.needs_hold_while) {
      gated.insert(uid);
      clock.reached_or_requeue(clock.now() + time_between_looks);
    }
  }
  hold_while_.keep_only(gated);
  const auto is_spent = [this](const Visit& visit) { return is_ours(visit) && visit.phase == Visit::Phase::Done; };
  marks_.follow(
      {.reports = reports, .moving = moving, .is_spent = is_spent, .keeps_taints = maintenances_ || has_seen_visits_});
  // Until a beginning is stored, the counts that the next rests on would be short of it.
  if (beginning_.empty() && !marks_.is_tainting()) {
    for (const auto& [maintenance, node] : cleared) {
      beginning_.insert(node->name);
      store(*node, maintenance->uid, begin_visit(*maintenance, *node, services_.self.name, clock.now()));
    }
  }
  follow_visits(clock);
  if (statuses_) {
    statuses_->publish(reports);
  }
}

std::vector<const Node*> MaintenanceController::clear_for_start(PoolReport& report) {
  const Maintenance& maintenance = *report.maintenance;
  MaintenanceAdmission& admission = report.admission;
  const bool is_open = admission.needs_hold_while && hold_while_.is_open(maintenance);
  std::optional<Hold> hold = admission.nodes.empty() ? std::nullopt : hold_while_unread();
  std::vector<const Node*> cleared;
  for (const Node* node : admission.nodes) {
    const auto check = steps_.check(maintenance, *node);
    hold = hold || !check ? hold : check->hold;
    if (check) {
      cleared.push_back(node);
    }
  }
  // The size that a replacement is waited for by has to outlast this leader.
  const bool is_ready =
      is_open && !hold && cleared.size() == admission.nodes.size() && maintenance.pool_size == report.pool_size;
  if (!admission.nodes.empty() && !is_ready && (hold || report.under_way.empty())) {
    admission.hold = hold;
    const bool is_between_nodes = !hold && report.done > 0;
    report.phase = report.under_way.empty() && !is_between_nodes ? PoolReport::Phase::Waiting : report.phase;
  }
  if (is_ready && !cleared.empty() &&
      !services_.effects.permit("begin a node's maintenance",
                                {{"maintenance", maintenance.name}, {"node_name", cleared.front()->name}})) {
    return {};
  }
  return is_ready ? cleared : std::vector<const Node*>{};
}

VisitDecision MaintenanceController::decide(const Node& node, const Visit& visit, RequeueClock& clock) const {
  const Maintenance* standing = find_standing(visit.uid);
  const auto known = known_.find(visit.uid);
  VisitCase subject{.node = node,
                    .visit = visit,
                    .maintenance = known != known_.end() ? &known->second : nullptr,
                    .is_called_off = standing == nullptr,
                    .is_stopped = stopped_.contains(visit.uid),
                    .is_paused = hold_by_pause(pauses_->standing(clock), node.labels) || hold_while_unread(),
                    .drain = services_.evacuations.drain_state(node.name),
                    .responsible_since = leading_since_};
  steps_.describe(subject);
  return plan_visit(subject, clock);
}

void MaintenanceController::follow_visits(RequeueClock& clock) {
  std::set<std::string> under_way;
  for (const auto& [name, node] : services_.evacuations.nodes().items()) {
    for (const Visit& visit : node.visits) {
      has_seen_visits_ = has_seen_visits_ || is_ours(visit);
      if (visit.phase == Visit::Phase::Done || !is_ours(visit)) {
        continue;
      }
      under_way.insert(name);
      // Nothing is changed, least of all undone, while the machine may be on its way down.
      if (unsaved_.contains(name) || steps_.is_calling(name)) {
        continue;
      }
      try {
        follow_visit(node, visit, clock);
      } catch (const std::exception& failure) {
        services_.loop.on_task_failure("node/" + name, failure);
        clock.reached_or_requeue(clock.now() + 5s);
      }
    }
  }
  steps_.keep_only(under_way);
}

void MaintenanceController::follow_visit(const Node& node, const Visit& visit, RequeueClock& clock) {
  const VisitDecision decision = decide(node, visit, clock);
  store(node, visit.uid, decision.visit);
  if (decision.visit && decision.visit->phase == Visit::Phase::Failed && visit.is_under_way()) {
    report_failure(node, *decision.visit);
  } else if (decision.order != nullptr && !unsaved_.contains(node.name) &&
             services_.effects.permit("take a maintenance step", {{"node_name", node.name}})) {
    steps_.take(node.name);
  }
}

std::optional<providers::StepRequest> MaintenanceController::order_on(const std::string& node_name) const {
  const Node* node = services_.evacuations.nodes().find(node_name);
  const Visit* visit = node != nullptr ? node->visit_under_way() : nullptr;
  if (visit == nullptr || !is_ours(*visit) || unsaved_.contains(node_name) || !has_synced()) {
    return std::nullopt;
  }
  RequeueClock clock(services_.client.now());
  const VisitDecision decision = decide(*node, *visit, clock);
  return decision.order != nullptr
             ? std::optional(Steps::request_for_step(known_.at(visit->uid), *node, *decision.order))
             : std::nullopt;
}

// It applies only to the visit that it was decided on, since a person may restore the node meanwhile.
void MaintenanceController::store(const Node& node, const std::string& uid, const std::optional<Visit>& visit) {
  engine::NodeMutation mutation = [uid, visit, node_uid = node.uid, before = visit_on(node, uid)](Node& mutated,
                                                                                                  Time now) {
    if (mutated.uid == node_uid && visit_on(mutated, uid) == before) {
      apply_visit(mutated, uid, visit, now);
    }
  };
  if (!engine::is_stored(mutation, node, services_.client.now())) {
    services_.evacuations.mutate(node, std::string(source_name::maintenance), mutation);
    unsaved_.insert_or_assign(node.name, std::move(mutation));
  }
}

void MaintenanceController::report_failure(const Node& node, const Visit& failed) const {
  const WebhookSender& send = services_.evacuations.services().webhook_sender;
  if (send && services_.effects.permit_silently()) {
    send({.node = node,
          .notice = {.name = notice_name(NoticeKind::Maintenance, "failure", failed.uid + node.uid),
                     .kind = NoticeKind::Maintenance,
                     .source = std::string(source_name::maintenance),
                     .description =
                         fmt::format("Maintenance {} has failed on this node: {}", failed.maintenance, failed.failure),
                     .seen = failed.began},
          .outcome = DrainResult::Outcome::MaintenanceFailed},
         [] {});
  }
}

}  // namespace lifeboat::maintenance
