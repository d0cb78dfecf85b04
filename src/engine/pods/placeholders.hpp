#pragma once

#include "core/stages/plan.hpp"
#include "engine/node/node_context.hpp"
#include "engine/pods/node_pods.hpp"
#include "runtime/work_queue.hpp"

namespace lifeboat::engine {

// Keeps a placeholder for each of a node's pods that needs room, and says what the scheduler has made of them. Those
// that are left when the drain is over are for PlaceholderSweep.
class Placeholders : NonCopyable {
 public:
  explicit Placeholders(NodeContext& context);

  void describe(PodSnapshot& workload) const;
  // `present` are all of the node's pods, if it is being drained and they are known.
  void carry_out(const Plan& plan, const std::vector<const Pod*>* present);

 private:
  struct WantedPlaceholder {
    std::string namespace_name;
    std::string name;
    std::vector<std::string> claims;
    std::optional<Room> outcome;  // Where that is not a placeholder.
  };

  struct Release {
    Instant began;
    bool is_answered = false;
  };

  [[nodiscard]] const store::Placeholder* find(const std::string& pod_uid) const;
  [[nodiscard]] bool may_create() const;
  [[nodiscard]] bool holds_no_room(const store::Placeholder& placeholder) const;
  void want(const std::vector<const Pod*>& needing, const std::vector<const Pod*>& present);
  void release(const std::set<std::string>& pod_uids);
  Task<WorkQueue::Pass> follow_release(std::string pod_uid);
  Task<WorkQueue::Pass> reconcile(std::string pod_uid);
  Task<kube::ApiResult<>> create(std::string pod_uid);
  Task<> remove(store::Placeholder placeholder);
  Task<kube::ApiResult<std::vector<VolumeNeeds>>> read_volumes(WantedPlaceholder wanted);

  NodeContext& context_;
  std::optional<NodePods> pods_ahead_;
  bool is_ours_ = false;                             // The node is, and the pods that need room are known.
  std::map<std::string, WantedPlaceholder> wanted_;  // By the pod's UID, as are these three.
  std::set<std::string> stopping_;
  std::map<std::string, Instant> gives_way_at_;
  std::map<std::string, Release> releases_;
  FailureLog failures_{context_.services.loop, context_.log, "make room for pods"};
  std::shared_ptr<ByNode<store::Placeholder>> placeholders_;
  kube::Reflector::Interest interest_ = placeholders_->cache().poll_every(1s);
  std::shared_ptr<PreemptionCheck> preemption_;  // While a pod of a drain lacks room.
  Listeners<std::string>::Subscription preemption_subscription_;
  WorkQueue work_;
  Listeners<store::Placeholder>::Subscription subscription_;
};

}  // namespace lifeboat::engine
