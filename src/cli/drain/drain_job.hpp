#pragma once

#include <string>
#include <vector>

#include "cli/context.hpp"
#include "cli/drain/drain_view.hpp"
#include "engine/fleet.hpp"
#include "engine/pods/workload_set.hpp"
#include "store/leases.hpp"

// Shows one node of `lifeboat drain` from its turn on, and tells when the node is done with.
namespace lifeboat::cli {

// A controller that leads, or none, or why that cannot be told.
using LeaderSearch = kube::ApiResult<std::optional<store::LeadingController>>;

class DrainJob : NonCopyable {
 public:
  // A node of a pool is done with once it has settled, and a node alone once it is drained.
  DrainJob(Context& context, const engine::Services& services, DrainView& view, const Node& node, bool is_of_pool);

  // Shows the node's pods as they are, once they have been listed. Returns whether they have.
  bool show_pods(const Node& node);
  // Returns whether the node is done with.
  Task<Result<bool>> advance(const engine::Fleet& fleet, LeaderSearch leader);
  // Those that are out of their ReplicaSets, waiting for a replacement.
  [[nodiscard]] std::vector<std::string> detached_pods(const engine::Evacuator* evacuator) const;

 private:
  void report_start(const Node& node, const LeaderSearch& leader);
  void report_handover(const engine::Evacuator& evacuator, const LeaderSearch& leader);
  void report_rule(const Node& node, const Notice& notice);
  Task<> report_drained(DrainSnapshot snapshot, Node node);
  Result<bool> await_settling(DrainSnapshot snapshot, const Settling& settling);
  Task<Result<bool>> follow_deleted(const engine::Fleet& fleet);
  bool look_at_workloads(DrainSnapshot snapshot, const Settling& stored);
  [[nodiscard]] bool does_the_work() const {
    return reported_handover_ && reported_handover_->handover != Handover::StandBy;
  }
  // Unset until they have been listed.
  [[nodiscard]] std::optional<std::vector<const Pod*>> pods_of(const engine::Evacuator* evacuator) const;
  [[nodiscard]] DrainSnapshot snapshot_of(const Node& node, const std::vector<const Pod*>& pods) const;

  Context& context_;
  const engine::Services& services_;
  DrainView& view_;
  std::string name_;
  std::string uid_;
  bool is_of_pool_;
  bool is_deleted_ = false;
  bool has_awaited_ = false;
  bool rule_reported_ = false;
  std::optional<Instant> started_at_;
  std::optional<Instant> drained_at_;
  std::optional<engine::HandoverState> reported_handover_;
  std::optional<engine::WorkloadSet> workloads_;
  // A node alone has its pods shown from before the drain. Those of a pool come from its evacuator, which shares lists.
  std::optional<kube::Cache<Pod>> pods_;
};

// A `drain` that does the work itself can time out or be interrupted with nobody to carry on. It must not leave a pod
// out of its ReplicaSet, nor a placeholder, nor a node that waits for its turn, nor a claim that makes the next
// evacuator wait for it.
struct UnfinishedDrains {
  EvacuatorId self;
  std::vector<std::string> own_nodes;
  std::string batch;
  std::vector<std::string> waiting_nodes;
  std::vector<std::string> others_detached_pods;  // On the nodes that another evacuator goes on with.
};

// Adds what it did, and what it could not, to the exit message. It takes a few seconds at most.
Task<> shut_down(Context& context, UnfinishedDrains drains);

}  // namespace lifeboat::cli
