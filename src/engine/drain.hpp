#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "core/stages/plan.hpp"
#include "engine/node_context.hpp"
#include "engine/pod_list_check.hpp"
#include "engine/replacements.hpp"
#include "engine/volume_watch.hpp"

// Sends the requests of a plan's pod steps, and keeps the watches that the next plan needs.
namespace lifeboat::engine {

// The pods' side of an evacuation. It exists only while the node is to be drained: destroying it ends its watches,
// and cancels the requests that have not gone out.
class Drain : Pinned {
 public:
  explicit Drain(NodeContext& context);
  ~Drain() { count_blocked(0); }

  // Adds what is known of pods, budgets and volumes. The pointers in it hold until the loop next runs.
  void describe(Situation& situation);
  // Until when it is worth waiting for the first list of pods, if that is still to come.
  [[nodiscard]] std::optional<Instant> pods_expected_by() const;
  void carry_out(const Plan& plan, bool evictions_may_go);

 private:
  struct BudgetWatch {
    std::shared_ptr<kube::Cache<Budget>> cache;
    kube::Cache<Budget>::Subscription subscription;
  };

  void start(const PodStep& step);
  void watch_what_matters(const Plan& plan);
  void count_blocked(std::size_t pods);
  void report(const Plan& plan);
  void forget_departed_pods();
  Task<> remove(std::string key, std::string uid, Method method, Time urgency);
  void note_accepted(const Pod& pod, Method method, const PodHistory& history);

  NodeContext& context_;
  Instant began_;
  kube::Cache<Pod> pods_;
  kube::Cache<Pod>::Subscription subscription_;
  std::map<std::string, BudgetWatch> budgets_;
  std::optional<VolumeWatch> volumes_;
  DrainHistory history_;
  Window window_;
  bool is_ours_ = false;
  std::set<std::string> reported_blocked_;
  std::set<std::string> reported_mistakes_;
  bool announced_blocked_ = false;
  std::size_t blocked_ = 0;
  FailureLog evicting_;
  FailureLog deleting_;
  PodListCheck list_check_;
  Replacements replacements_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::engine
