#include "core/model/ownership.hpp"

namespace lifeboat {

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
