#pragma once

#include "core/pods/pod_plan.hpp"
#include "engine/pods/node_pods.hpp"
#include "engine/pods/pod_list_check.hpp"

// The part of a drain that evicts and deletes pods. A request can wait long for its turn, so what it asks for is
// settled only then.
namespace lifeboat::engine {

class Removals : NonCopyable {
 public:
  Removals(NodeContext& context, NodePods& pods, PodListCheck& list_check, RemovalHistory& history);

  // Those of the last plan. Unless the node `is_ours`, nothing more is sent.
  void set_terms(const EvictionWindow& window, bool is_ours);
  void start(const PodStep& step);
  // Whether the pod is past its last moment, with an eviction that waits behind others that get no answer.
  [[nodiscard]] bool is_stuck_in_line(const Pod& pod) const;
  // A pod can be gone before the answer comes, or with no answer at all.
  void note_harm_that_shows();

 private:
  struct Target {
    std::string key;
    std::string uid;
    Method method;
  };

  Task<> remove(Target target, Time urgency);
  Task<> mark_as_disrupted(const Target& target);
  // Returns whether the server accepted it.
  Task<bool> send(const Target& target, kube::RequestQueue::Turn& turn);
  void plan_soon();
  Task<> plan_after_pause();
  [[nodiscard]] const Pod* find_if_still_due(const Target& target) const;
  [[nodiscard]] std::string class_of(const Target& target) const;
  [[nodiscard]] kube::Purpose purpose_of(const Target& target) const;
  void note_accepted(const Pod& pod, Method method);
  void note_harm(const std::string& key);

  NodeContext& context_;
  NodePods& pods_;
  PodListCheck& list_check_;
  RemovalHistory& history_;
  EvictionWindow window_;
  bool is_ours_ = false;
  bool may_mark_ = true;
  std::size_t under_way_ = 0;
  bool is_plan_due_ = false;
  std::set<std::string> has_hung_;  // By UID.
  HurtPods at_risk_;                // If the requests that have no answer yet were accepted.
  FailureLog evicting_{context_.services.loop, context_.log, "evict pods"};
  FailureLog deleting_{context_.services.loop, context_.log, "delete pods at the deadline"};
  TaskGroup tasks_{context_.services.loop, context_.failure_handler()};
};

}  // namespace lifeboat::engine
