#pragma once

#include "controllers/maintenance/hold_while_queries.hpp"
#include "controllers/maintenance/maintenance_reporter.hpp"
#include "controllers/maintenance/node_mark_queue.hpp"
#include "controllers/maintenance/steps.hpp"
#include "engine/watches/pause_watch.hpp"

namespace lifeboat::maintenance {

// Carries out plan_pools() and plan_visit(), whenever something that they depend on changes. Turned off, it reads no
// Maintenance, and so treats what it had begun as it would after a deletion.
class MaintenanceController : NonCopyable {
 public:
  MaintenanceController(const providers::Services& services, providers::Owners& owners, Prometheus prometheus,
                        bool enabled);

 private:
  void wake();
  void on_node_change(const Node& changed);
  Task<> run();
  [[nodiscard]] bool has_synced() const;
  void do_round(RequeueClock& clock);
  void remember_maintenances();
  [[nodiscard]] PoolInputs gather() const;
  [[nodiscard]] std::optional<Hold> hold_while_unread() const;
  void follow_visits(RequeueClock& clock);
  void follow_visit(const Node& node, const Visit& visit, RequeueClock& clock);
  VisitDecision decide(const Node& node, const Visit& visit, RequeueClock& clock) const;
  [[nodiscard]] std::optional<providers::StepRequest> order_on(const std::string& node_name) const;
  // Returns the nodes that may begin but for their taints.
  std::vector<const Node*> clear_for_start(PoolReport& report);
  void store(const Node& node, const std::string& uid, const std::optional<Visit>& visit);
  void report_failure(const Node& node, const Visit& failed) const;
  [[nodiscard]] bool is_ours(const Visit& visit) const { return visit.controller == services_.self.name; }
  [[nodiscard]] const Maintenance* find_standing(const std::string& uid) const;

  providers::Services services_;
  providers::Owners& owners_;
  Time leading_since_;
  bool is_woken_ = true;
  Signal woken_;
  std::shared_ptr<engine::PauseWatch> pauses_;
  std::optional<kube::Cache<Maintenance>> maintenances_;
  // By UID. One that has been deleted stays while a node of it is seen through.
  std::map<std::string, Maintenance> known_;
  std::set<std::string> stopped_;
  bool has_seen_visits_ = false;
  std::map<std::string, std::size_t> fingerprints_;  // By the node's name, as is this.
  std::map<std::string, engine::NodeMutation> unsaved_;
  std::set<std::string> beginning_;
  HoldWhileQueries hold_while_;
  Steps steps_;
  NodeMarkQueue marks_;
  std::optional<MaintenanceReporter> statuses_;
  std::vector<std::shared_ptr<void>> subscriptions_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::maintenance
