#pragma once

#include <set>
#include <string>

#include "core/pods/pod_plan.hpp"
#include "engine/pods/node_pods.hpp"

namespace lifeboat::engine {

// Sends a step that detaches the pod or gives it back, and returns the pod as it then is.
Task<kube::ApiResult<json::value>> send_relabel(kube::Client& client, Pod pod, const PodStep& step);
KubeEvent relabel_event(const Pod& pod, const PodStep& step);

// The part of a drain that detaches pods from their ReplicaSets, and gives them back.
class Replacements : NonCopyable {
 public:
  Replacements(NodeContext& context, NodePods& pods);

  // Says once why each pod is not replaced first.
  void report(const PodPlan& plan);
  // `attempts` must outlast the request, as pending ones do.
  void start(const PodStep& step, Attempts& attempts);

 private:
  Task<> relabel(Pod pod, PodStep step, Attempts& attempts);

  NodeContext& context_;
  NodePods& pods_;
  std::set<std::string> explained_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::engine
