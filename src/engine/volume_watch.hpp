#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/node_context.hpp"

namespace lifeboat::engine {

// Follows the volumes that are attached to a node.
class VolumeWatch : Pinned {
 public:
  explicit VolumeWatch(NodeContext& context);

  // Those that none of `pods` uses, once that is known. Without the permissions to tell, there are none.
  std::optional<std::vector<std::string>> unused_by(const std::vector<const Pod*>& pods);

 private:
  Task<> look_up(std::string claim_path);

  NodeContext& context_;
  std::shared_ptr<kube::Cache<store::Attachment>> attachments_;
  kube::Cache<store::Attachment>::Subscription subscription_;
  // By the claim's path. Empty while the lookup is under way.
  std::map<std::string, std::optional<std::string>> claimed_volumes_;
  bool claims_forbidden_ = false;
  FailureLog reading_claims_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::engine
