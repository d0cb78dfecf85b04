#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "controllers/guard/eviction_guard.hpp"
#include "controllers/history/history_watch.hpp"
#include "engine/services.hpp"
#include "kube/reconciler.hpp"

// What only the leader does for the eviction guard. It starts the replacements of the pods that the Nodes show as held,
// and keeps the history of each drain.
namespace lifeboat::guard {

class ExternalDrains : NonCopyable {
 public:
  // `history` may be null.
  ExternalDrains(const engine::Services& services, EvictionGuard& guard, controllers::HistoryWatch* history, Log log);
  ~ExternalDrains();

 private:
  struct Followed {
    std::optional<ExternalDrain> latest;              // Its history can be ahead of the Node's.
    std::map<std::string, std::string> not_replaced;  // By a pod's UID: why, until that is stored.
    std::set<std::string> workloads;                  // Whose pods it depends on, as WorkloadId::text().
    std::optional<Time> due;
    Time next_history_write;
    Time next_look_at_pods;
  };

  void wake(const std::string& node_name, bool is_for_pods = false);
  void on_node_change(const Node& changed);
  void on_pod_change(const PodIndex::Change& change);
  Task<Result<>> sync(RequeueClock& clock);
  void follow(const Node& node, Followed& followed, RequeueClock& clock);
  // Brings `latest` up to date, and tells of what is new in it.
  const std::optional<ExternalDrain>& observe(const Node& node, RequeueClock& clock);
  std::optional<ExternalDrain> plan(const Node& node, const Followed& followed, RequeueClock& clock);
  void watch(const std::string& node_name, std::set<std::string> workloads);
  Task<WorkQueue::Pass> change_pod(std::string full_name);
  Task<WorkQueue::Pass> relabel(Pod pod, PodStep step);

  engine::Services services_;
  ClusterCaches& caches_;
  DrainStore& drains_;
  controllers::HistoryWatch* history_;
  Log log_;
  FailureLog failures_{services_.loop, log_, "change a pod whose eviction is held"};
  std::map<std::string, Followed> followed_;                  // By node.
  std::map<std::string, std::set<std::string>> of_workload_;  // The nodes.
  std::vector<std::shared_ptr<void>> subscriptions_;
  WorkQueue pods_{services_.loop, 16, std::bind_front(&ExternalDrains::change_pod, this)};
  kube::Reconciler reconciler_;
};

// For a leader whose guard is off: while the result is held, it ends what a guard has left on Nodes and pods.
std::shared_ptr<void> close_external_drains(const engine::Services& services, const Log& log);

// Tells of the differences between two states of one drain. Either may be null.
void report_external_drain(engine::Reporter& reporter, ClusterCaches& caches, const Log& log, const Node& node,
                           const ExternalDrain* before, const ExternalDrain* after);

}  // namespace lifeboat::guard
