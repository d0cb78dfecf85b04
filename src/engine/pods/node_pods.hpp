#pragma once

#include <memory>

#include "engine/node/node_context.hpp"
#include "engine/watches/by_node.hpp"
#include "engine/watches/shared_caches.hpp"

// A list and a watch for each node are the quickest way to a few nodes' pods, and the dearest way to a thousand's. In a
// storm the drains share one of each, but none stakes its deadline on that.
namespace lifeboat::engine {

class NodePods : NonCopyable {
 public:
  explicit NodePods(NodeContext& context);
  ~NodePods();

  [[nodiscard]] bool is_ready() const { return ready_cache() != nullptr; }
  [[nodiscard]] bool is_loading() const { return !is_ready() && (!own_ || own_->state() == kube::CacheState::Loading); }
  [[nodiscard]] bool is_forbidden() const { return !is_ready() && !is_loading(); }
  [[nodiscard]] bool is_behind() const { return is_ready() && ready_cache()->has_yielded_lately(); }
  [[nodiscard]] bool awaits_shared_list() const { return !own_ && !is_ready(); }
  // These hold until the loop next runs.
  [[nodiscard]] std::vector<const Pod*> all() const;
  [[nodiscard]] const Pod* find(std::string_view key) const;

  // These pass a server's reply, and a fresh list, on to whichever cache has the node's pods.
  void update_from_response(JsonView pod);
  // The list is no older than `since`.
  Task<kube::ApiResult<>> catch_up(Instant since);

  // The nearer that is, the sooner it stops waiting for the shared list.
  void set_deadline(std::optional<Time> deadline);
  // Without the right to watch, a node that is drained is looked at less often.
  void set_finished(bool is_finished);

 private:
  Task<> follow(bool is_among_first);
  Task<> await_size_of_storm();
  Task<> await_shared_list();
  [[nodiscard]] std::string newest_version() const;
  [[nodiscard]] Duration time_left() const;
  [[nodiscard]] Duration time_to_spare() const;  // For a list that the drains share.
  [[nodiscard]] kube::Cache<Pod>* ready_cache() const;

  NodeContext& context_;
  std::optional<Time> deadline_;
  Signal changed_;
  std::shared_ptr<AllPods> shared_;
  std::unique_ptr<kube::Cache<Pod>> own_;
  Listeners<Pod>::Subscription shared_subscription_;
  Listeners<Pod>::Subscription own_subscription_;
  kube::Reflector::Interest interest_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::engine
