#pragma once

#include "core/model/budget.hpp"
#include "core/pods/attempts.hpp"
#include "core/pods/handling.hpp"

namespace lifeboat {

// All that is known of one pod, while its node's pods are planned.
struct PodInputs {
  const Pod& pod;
  Handling handling;
  const PodHistory& history;
  std::optional<Time> last_safe;
  std::optional<std::vector<const Budget*>> budgets;  // Unset if they are unknown.
};

}  // namespace lifeboat
