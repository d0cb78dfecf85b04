#pragma once

#include <optional>
#include <string>

#include "cli/context.hpp"
#include "cli/drain/drain_view.hpp"
#include "cli/drain/settling_wait.hpp"
#include "engine/node/evacuator.hpp"
#include "store/leases.hpp"

// One node of `lifeboat drain`: stores its notice, and follows it. The command is an evacuator like any other, which
// stands by for as long as a controller or an agent does the work.
namespace lifeboat::cli {

// A controller that leads, or none, or why that cannot be told.
using LeaderSearch = kube::ApiResult<std::optional<store::LeadingController>>;

class DrainJob : NonCopyable {
 public:
  // A node of a pool is done with once it has settled, and a node alone once it is drained.
  DrainJob(Context& context, const engine::Services& services, DrainView& view, Node node, bool is_of_pool);

  // Returns whether the node is done with.
  Task<Result<bool>> advance(LeaderSearch leader);

  [[nodiscard]] bool has_just_begun_the_work() const {
    return evacuator_ && evacuator_->handover_state() && evacuator_->handover_state()->handover != Handover::StandBy;
  }
  [[nodiscard]] bool does_the_work() const {
    return reported_handover_ && reported_handover_->handover != Handover::StandBy;
  }
  [[nodiscard]] const Node& as_it_began() const { return first_; }
  // Those that are out of their ReplicaSets, waiting for a replacement.
  [[nodiscard]] std::vector<std::string> detached_pods() const;

 private:
  Task<Result<>> store_notice(std::string through);
  void report_handover(const LeaderSearch& leader);
  void report_rule(const Node& node, const Notice& notice);
  Result<bool> follow_settling(DrainSnapshot snapshot, const Node& node);
  Result<bool> follow_deleted_node();
  Task<> report_drained(const DrainSnapshot& snapshot, Node node);
  Result<bool> await_settling(DrainSnapshot snapshot, const Settling& settling);
  bool look_at_workloads(DrainSnapshot snapshot, const Settling& stored);
  [[nodiscard]] DrainSnapshot snapshot_of(const Node& node) const;

  Context& context_;
  const engine::Services& services_;
  DrainView& view_;
  std::string name_;
  std::string uid_;
  Node first_;
  bool is_of_pool_;
  bool is_deleted_ = false;
  bool has_awaited_ = false;
  std::optional<Instant> drained_at_;
  std::optional<SettlingWait> settling_;
  std::optional<Instant> stored_at_;
  kube::Cache<Pod> pods_;
  std::optional<engine::Evacuator> evacuator_;
  std::optional<engine::Evacuator::HandoverState> reported_handover_;
  bool rule_reported_ = false;
  kube::Cache<Node>::Subscription subscription_;
};

}  // namespace lifeboat::cli
