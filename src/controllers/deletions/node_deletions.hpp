#pragma once

#include <map>
#include <optional>
#include <string>

#include "providers/registry/power_watch.hpp"

namespace lifeboat::deletions {

// --drain-on-node-deletion: keeps our finalizer on every Node, and behind it drains a deleted one and terminates its
// machine. With the flag off, it takes its own finalizers away.
class NodeDeletions : NonCopyable {
 public:
  NodeDeletions(const providers::Services& services, providers::Owners& owners, providers::PowerWatch& power,
                bool enabled);

 private:
  struct DeletedNode {
    std::string node_uid;
    std::optional<Instant> ended;  // When the provider accepted that the machine is to end.
    std::string last_error;
  };

  [[nodiscard]] bool wants_finalizer(const Node& node) const;
  [[nodiscard]] bool has_wrong_finalizer(const Node& node) const;
  void consider(const Node* changed);
  Task<WorkQueue::Pass> reconcile(std::string node_name);
  Task<WorkQueue::Pass> handle_deletion(Node node);
  Task<WorkQueue::Pass> terminate_machine(Node node, Ownership owner, DeletedNode& deletion);
  Task<WorkQueue::Pass> set_finalizer(Node node, bool present);

  providers::Services services_;
  providers::Owners& owners_;
  providers::PowerWatch& power_;
  bool enabled_;
  FailureLog failures_{services_.loop, services_.log, "update the finalizers of Nodes"};
  std::map<std::string, DeletedNode> deletions_;

  WorkQueue queue_;
  Listeners<Node>::Subscription node_changes_;
  Listeners<Node>::Subscription power_changes_;
};

}  // namespace lifeboat::deletions
