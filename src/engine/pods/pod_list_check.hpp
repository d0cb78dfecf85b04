#pragma once

#include <optional>

#include "engine/node/node_context.hpp"
#include "engine/pods/node_pods.hpp"

namespace lifeboat::engine {

// Whether a drain knows of every pod that reached its node before the cordon. Its first list can be older than that.
// The watch usually proves it, by showing an evicted pod go. Only for a node that seems empty does it take a list.
class PodListCheck : NonCopyable {
 public:
  PodListCheck(NodeContext& context, NodePods& pods) : context_(context), pods_(pods) {}

  // The Node, with its cordon as stored.
  void note(const Node& node);
  [[nodiscard]] bool is_complete() const;
  // Tells one cordon of the node from the next. Empty while there is none.
  [[nodiscard]] std::optional<int> cordon() const { return is_cordoned_ ? std::optional(cordons_) : std::nullopt; }
  // The server has accepted the pod's removal, in a request that was sent under that cordon.
  void note_removed(const Pod& pod, std::optional<int> under_cordon);
  // It waits for the cordon, unless the drain goes ahead without.
  void take(bool without_cordon);

 private:
  Task<> list();

  NodeContext& context_;
  NodePods& pods_;
  bool is_cordoned_ = false;
  int cordons_ = 0;
  Instant cordoned_at_;
  // A pod that was there after the cordon. A watch that has shown it go has shown all that came before.
  std::string witness_;
  std::string witness_uid_;
  bool has_listed_ = false;
  FailureLog failures_{context_.services.loop, context_.log, "list the node's pods"};
  TaskGroup tasks_{context_.services.loop, context_.failure_handler()};
};

}  // namespace lifeboat::engine
