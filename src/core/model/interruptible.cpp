#include <algorithm>

#include "core/model/node.hpp"

namespace lifeboat {

std::vector<Requirement> signs_of_interruptible() {
  return {{.key = "machine.openshift.io/interruptible-instance", .op = Requirement::Operator::Exists},
          {.key = "cluster.x-k8s.io/interruptible", .op = Requirement::Operator::Exists},
          {.key = "karpenter.sh/capacity-type", .values = {"spot"}},
          {.key = "eks.amazonaws.com/capacityType", .values = {"SPOT"}},
          {.key = "node.kubernetes.io/lifecycle", .values = {"spot"}},
          {.key = "kubernetes.azure.com/scalesetpriority", .values = {"spot"}},
          {.key = "cloud.google.com/gke-spot", .values = {"true"}},
          {.key = "node-lifecycle", .values = {"spot"}},
          {.key = "lifecycle", .values = {"Ec2Spot"}},
          {.key = "node-role.kubernetes.io/spot-worker", .op = Requirement::Operator::Exists},
          {.key = "cloud.google.com/gke-preemptible", .values = {"true"}},
          {.key = "cloud.google.com/gke-provisioning", .values = {"spot", "preemptible"}},
          {.key = "kubernetes.azure.com/priority", .values = {"spot"}},
          {.key = "scheduling.cast.ai/spot", .op = Requirement::Operator::Exists}};
}

bool is_interruptible(const LabelSet& labels) {
  return std::ranges::any_of(signs_of_interruptible(),
                             [&](const Requirement& sign) { return sign.admits(labels.find(sign.key)); });
}

}  // namespace lifeboat
