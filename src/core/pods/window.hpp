#pragma once

#include <optional>

#include "core/pods/handling.hpp"

// A machine that goes away kills whatever still runs on it. So each pod's grace period has to fit the time that is
// left, and there is a last moment up to which its budget can be honoured. docs/drain.md has the formulas.
namespace lifeboat {

// Pods are to be gone this long before the deadline.
constexpr Seconds deadline_margin = 5s;

// A controller keeps its own pod for this long into a drain, to hand its Lease over and get the other requests out.
constexpr Seconds own_pod_reprieve = 3s;

// The terms, as the pods meet them.
struct Window {
  Time started;
  std::optional<Time> deadline;
  // The earliest deadline for which a budget may be passed. One notice's "delete" does not apply to another's deadline.
  std::optional<Time> forcing_deadline;
  std::optional<Seconds> grace;  // For every pod.
  bool replace_first = false;
  PodRules rules;

  [[nodiscard]] std::optional<Time> end() const {
    return deadline ? std::optional(*deadline - deadline_margin) : std::nullopt;
  }
};

// The grace period to ask for at `now`: the pod's own, cut to fit the window, and never under a second.
Seconds grace_for(const Pod& pod, const Window& window, Time now);

// Until then the pod waits for its turn. Without a deadline it does so for good.
std::optional<Time> last_safe_moment(const Pod& pod, const Window& window);

// From then on it is deleted if its eviction is refused.
std::optional<Time> forcing_moment(const Pod& pod, const Window& window);

// Whether the pod is already stopping, but on a grace period that outlasts the window.
bool stops_too_late(const Pod& pod, const Window& window, Time now);

}  // namespace lifeboat
