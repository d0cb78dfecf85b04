#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "core/pods/pod_plan.hpp"
#include "engine/node/node_context.hpp"
#include "engine/pods/node_pods.hpp"

namespace lifeboat::engine {

// The part of a drain that replaces pods first: finds out what the plan asks about, and relabels pods.
class Replacements : NonCopyable {
 public:
  Replacements(NodeContext& context, NodePods& pods);

  void describe(PodSnapshot& workload) const;
  void follow(const PodPlan& plan);
  // `attempts` must outlast the request, as pending ones do.
  void start(const PodStep& step, Attempts& attempts);

 private:
  struct Watch {
    std::shared_ptr<DeploymentWatch> view;
    Listeners<Pod>::Subscription subscription;
  };

  Task<> relabel(Pod pod, PodStep step, Attempts& attempts);
  Task<> look_up(std::string node_name);

  NodeContext& context_;
  NodePods& pods_;
  std::map<std::string, Watch> deployments_;
  // An agent follows only its own Node, and asks once about each other that matters.
  std::map<std::string, std::optional<bool>> other_nodes_;
  std::set<std::string> explained_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::engine
