#include "core/model/ownership.hpp"

namespace lifeboat {

void GroupSize::count(const Node* node, Time replaced_at, std::size_t weight) {
  // A Node's time of creation is cut to the second.
  const bool is_new = node != nullptr && node->created + 1s > replaced_at;
  if (node != nullptr && (!is_new || node->readiness == Readiness::Ready)) {
    present += weight;
    joined += is_new ? 1 : 0;
  }
}

std::span<const BadCondition> kubelet_conditions() {
  static const std::vector<BadCondition> conditions = {{"Ready", "False", 10min}, {"Ready", "Unknown", 10min}};
  return conditions;
}

std::span<const BadCondition> eks_conditions() {
  static const std::vector<BadCondition> conditions = {
      {"Ready", "False", 30min},
      {"Ready", "Unknown", 30min},
      {"StorageReady", "False", 30min},
      {"NetworkingReady", "False", 30min},
      {"KernelReady", "False", 30min},
      {"ContainerRuntimeReady", "False", 30min},
      {"AcceleratedHardwareReady", "False", 10min},
  };
  return conditions;
}

}  // namespace lifeboat
