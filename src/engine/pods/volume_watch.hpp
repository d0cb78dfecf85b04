#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/node/node_context.hpp"

namespace lifeboat::engine {

// Follows the volumes that are attached to a node. The API can only list all the cluster's attachments, which is fine
// for one controller and not for a thousand agents. Those go by their own Node's status.
class VolumeWatch : NonCopyable {
 public:
  explicit VolumeWatch(NodeContext& context);

  // Those that none of `pods` uses, once that is known. Without the permissions to tell, there are none.
  std::optional<std::vector<std::string>> unused_by(const std::vector<const Pod*>& pods);

 private:
  [[nodiscard]] std::vector<std::string> unused_by_node_status(const std::vector<const Pod*>& pods) const;
  Task<> look_up(std::string claim_path);

  NodeContext& context_;
  std::shared_ptr<ByNode<store::Attachment>> attachments_;  // Null in an agent.
  kube::Cache<store::Attachment>::Subscription subscription_;
  // By the claim's path. Empty while the lookup is under way.
  std::map<std::string, std::optional<std::string>> claimed_volumes_;
  bool claims_forbidden_ = false;
  FailureLog reading_claims_{context_.services.loop, context_.log, "read volume claims"};
  TaskGroup tasks_{context_.services.loop, context_.failure_handler()};
};

}  // namespace lifeboat::engine
