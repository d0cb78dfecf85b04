#pragma once

#include <cstdint>
#include <optional>

#include "engine/node_context.hpp"

namespace lifeboat::engine {

// Whether a drain knows of every pod that reached its node before the cordon. Its first list can be older than that.
// The watch usually proves it, by showing an evicted pod go. Only for a node that seems empty does it take a list.
class PodListCheck : Pinned {
 public:
  PodListCheck(NodeContext& context, kube::Cache<Pod>& pods)
      : context_(context),
        pods_(pods),
        failures_(context.services.loop, context.log, "list the node's pods"),
        tasks_(context.services.loop, context.failure_handler()) {}

  // The Node, with its cordon and resourceVersion as stored.
  void note(const Node& node);
  [[nodiscard]] bool is_complete() const;
  // It waits for the cordon, unless the drain goes ahead without.
  void take(bool without_cordon);

 private:
  Task<> list();

  NodeContext& context_;
  kube::Cache<Pod>& pods_;
  bool is_cordoned_ = false;
  std::optional<std::int64_t> cordon_version_;
  bool has_listed_ = false;
  FailureLog failures_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::engine
