#pragma once

#include <optional>
#include <string>

#include "console/context.hpp"
#include "console/drain_view.hpp"
#include "evacuate/evacuator.hpp"

namespace lifeboat::console {

// One node of `lifeboat drain`: stores its notice, and follows it. It does the work itself unless a controller does.
class DrainJob : Pinned {
 public:
  DrainJob(Context& context, const evacuate::Services& services, DrainView& view, const Node& node);

  // `controller` names the one that leads, or is empty. Returns whether the node is done with.
  Task<Result<bool>> advance(std::string controller);

 private:
  Task<Result<>> store_notice(std::string controller);
  [[nodiscard]] Sighting sight(const Node& node) const;

  Context& context_;
  const evacuate::Services& services_;
  DrainView& view_;
  std::string name_;
  std::string uid_;
  std::optional<Instant> stored_at_;
  kube::Cache<Pod> pods_;
  std::optional<evacuate::Evacuator> evacuator_;
  kube::Cache<Node>::Subscription subscription_;
};

}  // namespace lifeboat::console
