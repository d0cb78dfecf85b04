#include "core/guard/drainers.hpp"

namespace lifeboat {

std::optional<Drainer> drainer_of(const Node& node) {
  // It tries every 10 s, and abandons the scale-down after 2 minutes.
  if (node.has_taint("ToBeDeletedByClusterAutoscaler")) {
    return Drainer{.tool = "cluster-autoscaler", .patience = 90s, .adds_nodes = true};
  }
  if (node.has_taint("karpenter.sh/disrupted")) {
    return Drainer{.tool = "Karpenter", .adds_nodes = true};
  }
  if (!node.unschedulable) {
    return std::nullopt;
  }
  // EKS allows an update 15 minutes, and the deletion of a node group 5. Nothing tells the two apart.
  if (node.labels.contains("eks.amazonaws.com/nodegroup") && node.load_balancer_exclusion &&
      !(node.record && node.record->excluded_from_load_balancers)) {
    return Drainer{.tool = "EKS", .patience = 4min};
  }
  const std::string_view tool = node.busy_mark.contains("kured") ? "kured" : "";
  // An upgrade has 30 minutes on AKS and an hour on GKE, and sets no mark of its own.
  if (node.labels.contains("kubernetes.azure.com/agentpool")) {
    return Drainer{.tool = tool, .patience = 20min};
  }
  if (node.labels.contains("cloud.google.com/gke-nodepool")) {
    return Drainer{.tool = tool, .patience = 50min};
  }
  return Drainer{.tool = tool};
}

}  // namespace lifeboat
