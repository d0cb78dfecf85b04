#pragma once

#include <functional>
#include <map>
#include <set>

#include "controllers/maintenance/hold_while_queries.hpp"
#include "controllers/maintenance/idle_checks.hpp"
#include "controllers/maintenance/maintenance_reporter.hpp"
#include "controllers/maintenance/node_mark_queue.hpp"
#include "controllers/maintenance/replacement_watch.hpp"
#include "controllers/operation_store.hpp"
#include "core/maintenance/node_plan.hpp"
#include "engine/steps/step_runner.hpp"
#include "engine/watches/pause_watch.hpp"
#include "kube/reconciler.hpp"
#include "providers/registry/step_router.hpp"

// Carries out plan_pools() and plan_maintenance_node(), whenever something that they depend on changes. Turned off, it
// reads no Maintenance, and so treats what it had begun as it would after a deletion.
namespace lifeboat::maintenance {

class MaintenanceController : NonCopyable {
 public:
  MaintenanceController(const providers::Services& services, providers::Owners& owners, providers::StepRouter& router,
                        Prometheus prometheus, bool enabled);

 private:
  // It holds until the loop next runs.
  struct Pools {
    ClusterView cluster;
    std::vector<PoolReport> reports;
  };

  void on_node_change(const Node& changed);
  Task<Result<>> sync(RequeueClock& clock);
  [[nodiscard]] bool has_synced() const;
  [[nodiscard]] std::optional<Hold> hold_while_unread() const;
  bool remember_maintenances();
  Pools plan_all_pools(RequeueClock& clock);
  void begin_nodes(Pools& pools, RequeueClock& clock);
  bool may_begin(PoolReport& report, RequeueClock& clock);
  void fail_unwritable_nodes(const ClusterView& cluster, Time now);
  MaintenanceNodePlan decide(const Node& node, const Operation& operation, const Pools& pools,
                             RequeueClock& clock) const;
  void follow(const Node& node, const Operation& operation, const Pools& pools, RequeueClock& clock);
  std::optional<engine::StepRunner::Decision> decide_step(const std::string& node_name);
  void resume_operations(const Pools& pools);
  void report_failure(const Node& node, Operation& failed);

  providers::Services services_;
  providers::Owners& owners_;
  const providers::StepRouter& router_;
  std::function<void()> wake_ = [this] { reconciler_.wake(); };
  std::shared_ptr<engine::PauseWatch> pauses_;
  std::optional<kube::Cache<Maintenance>> maintenances_;
  // By UID. One that has been deleted stays while a node of it is seen through.
  std::map<std::string, Maintenance> known_;
  bool has_seen_operations_ = false;
  std::map<std::string, std::size_t> fingerprints_;     // By the node's name.
  std::map<std::string, std::string> errors_reported_;  // By the node's name.
  std::set<std::string> active_nodes_;                  // Those that this round has checked, or found under way.
  bool has_prometheus_;
  HoldWhileQueries hold_while_;
  controllers::OperationStore operations_;
  engine::StepRunner steps_;
  IdleChecks idle_checks_{services_, steps_, wake_};
  ReplacementWatch replacements_{services_, owners_, wake_};
  NodeMarkQueue marks_;
  std::optional<MaintenanceReporter> statuses_;
  std::vector<std::shared_ptr<void>> subscriptions_;
  kube::Reconciler reconciler_;
};

}  // namespace lifeboat::maintenance
