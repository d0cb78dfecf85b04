#pragma once

#include <optional>
#include <string>

#include "cli/context.hpp"
#include "cli/drain_view.hpp"
#include "engine/evacuator.hpp"
#include "store/leases.hpp"

// One node of `lifeboat drain`: stores its notice, and follows it. The command is an evacuator like any other, which
// stands by for as long as a controller or an agent does the work.
namespace lifeboat::cli {

// A controller that leads, or none, or why that cannot be told.
using LeaderSearch = kube::ApiResult<std::optional<store::LeadingController>>;

class DrainJob : Pinned {
 public:
  DrainJob(Context& context, const engine::Services& services, DrainView& view, const Node& node);

  // Returns whether the node is done with.
  Task<Result<bool>> advance(LeaderSearch leader);

  [[nodiscard]] bool does_the_work() const { return duty_told_ && duty_told_->handover != Handover::StandBy; }
  // Those that are out of their ReplicaSets, waiting for a replacement.
  [[nodiscard]] std::vector<std::string> detached_pods() const;

 private:
  Task<Result<>> store_notice(std::string through);
  void tell_of_duty(const LeaderSearch& leader);
  [[nodiscard]] DrainSnapshot snapshot_of(const Node& node) const;

  Context& context_;
  const engine::Services& services_;
  DrainView& view_;
  std::string name_;
  std::string uid_;
  std::optional<Instant> stored_at_;
  kube::Cache<Pod> pods_;
  std::optional<engine::Evacuator> evacuator_;
  std::optional<engine::Evacuator::Duty> duty_told_;
  bool rule_told_ = false;
  kube::Cache<Node>::Subscription subscription_;
};

}  // namespace lifeboat::cli
