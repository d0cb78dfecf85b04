#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/pod.hpp"
#include "core/model/selector.hpp"

// A refused eviction should be tried again the moment its budget has room, and not before. That takes knowing the
// budget.
namespace lifeboat {

// A PodDisruptionBudget. It only says when a retry is worth sending: the API server alone decides.
struct Budget {
  std::string name;
  std::string resource_version;
  std::optional<std::vector<Requirement>> selector;  // Without one it covers no pod; an empty one covers all.
  std::int64_t disruptions_allowed = 0;
  std::int64_t current_healthy = 0;
  std::int64_t desired_healthy = 0;
  std::int64_t expected_pods = 0;
  bool status_is_current = false;
  bool always_allows_unhealthy = false;
  std::string sync_failure;  // Why Kubernetes cannot work out its status, and so allows no disruption.

  [[nodiscard]] bool covers(const Pod& pod) const { return selector && pod.labels.match(*selector); }
  // Whether the pod may go without using up a disruption.
  [[nodiscard]] bool exempts(const Pod& pod) const { return !pod.ready && exempts_unready(); }
  [[nodiscard]] bool exempts_unready() const {
    return always_allows_unhealthy || (current_healthy >= desired_healthy && desired_healthy > 0);
  }
};

}  // namespace lifeboat
