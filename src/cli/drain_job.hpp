#pragma once

#include <optional>
#include <string>

#include "cli/context.hpp"
#include "cli/drain_view.hpp"
#include "engine/evacuator.hpp"

namespace lifeboat::cli {

// One node of `lifeboat drain`: stores its notice, and follows it. It does the work itself unless a controller does.
class DrainJob : Pinned {
 public:
  DrainJob(Context& context, const engine::Services& services, DrainView& view, const Node& node);

  // `controller` names the one that leads, or is empty. Returns whether the node is done with.
  Task<Result<bool>> advance(std::string controller);

 private:
  Task<Result<>> store_notice(std::string controller);
  [[nodiscard]] DrainSnapshot snapshot_of(const Node& node) const;

  Context& context_;
  const engine::Services& services_;
  DrainView& view_;
  std::string name_;
  std::string uid_;
  std::optional<Instant> stored_at_;
  kube::Cache<Pod> pods_;
  std::optional<engine::Evacuator> evacuator_;
  kube::Cache<Node>::Subscription subscription_;
};

}  // namespace lifeboat::cli
