#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/stages/plan.hpp"
#include "engine/node/node_context.hpp"
#include "engine/pods/pod_list_check.hpp"
#include "engine/pods/removals.hpp"
#include "engine/pods/replacements.hpp"
#include "engine/pods/volume_watch.hpp"

// Starts a plan's pod steps, and keeps the watches that the next plan needs.
namespace lifeboat::engine {

// The pods' side of an evacuation. It exists only while the node is to be drained: destroying it ends its watches,
// and cancels the requests that have not gone out.
class Drain : NonCopyable {
 public:
  explicit Drain(NodeContext& context);
  ~Drain() { count_blocked(0); }

  // Adds what is known of pods, budgets and volumes. The pointers in it hold until the loop next runs.
  void describe(NodeSnapshot& snapshot);
  // Until when it is worth waiting for the first list of pods, if that is still to come.
  [[nodiscard]] std::optional<Instant> pods_expected_by() const;
  void carry_out(const Plan& plan, bool evictions_may_go);
  [[nodiscard]] const NodePods& pods() const { return pods_; }
  [[nodiscard]] const HurtPods& hurt() const { return history_.hurt; }

 private:
  void start(const PodStep& step);
  void watch_what_matters(const Plan& plan);
  void count_blocked(std::size_t pods);
  void report(const Plan& plan);
  void forget_departed_pods();
  void await_budgets(const Plan& plan);

  NodeContext& context_;
  Instant began_;
  NodePods pods_;
  std::map<std::string, BudgetWatch::Waiter> budgets_;
  std::optional<VolumeWatch> volumes_;
  RemovalHistory history_;
  EvictionWindow window_;
  std::set<std::string> reported_blocked_;
  std::set<std::string> reported_invalid_;
  bool has_reported_blocked_ = false;
  std::size_t blocked_ = 0;
  PodListCheck list_check_;
  Replacements replacements_;
  Removals removals_;
};

}  // namespace lifeboat::engine
