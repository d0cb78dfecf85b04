#pragma once

#include <optional>

#include "core/model/pod.hpp"
#include "core/model/policy.hpp"

namespace lifeboat {

// Pods are to be gone this long before the deadline.
constexpr Seconds deadline_margin = 5s;

// A controller keeps its own pod for this long into a drain, to hand its Lease over and get the other requests out.
constexpr Seconds own_pod_reprieve = 3s;

// The time that a drain has, and what its notices or the policy ask of it.
struct Window {
  Time started;
  std::optional<Time> deadline;
  std::optional<Seconds> grace;  // For every pod, ahead of the policy's.
  bool replace_first = false;

  [[nodiscard]] std::optional<Time> end() const {
    return deadline ? std::optional(*deadline - deadline_margin) : std::nullopt;
  }
};

// The grace period to ask for at `now`: the pod's own, cut to fit the window, and never under a second.
Seconds grace_for(const Pod& pod, const Window& window, const Policy& policy, Time now);

// Until then budgets and tiers hold. Without a deadline they hold for good.
std::optional<Time> last_safe_moment(const Pod& pod, const Window& window, const Policy& policy);

// Whether the pod is already stopping, but on a grace period that outlasts the window.
bool stops_too_late(const Pod& pod, const Window& window, const Policy& policy, Time now);

}  // namespace lifeboat
