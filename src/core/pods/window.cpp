#include "core/pods/window.hpp"

#include <algorithm>

namespace lifeboat {
namespace {

// A request's own travel time puts its pod slightly past the end, which is what the margin is for.
constexpr Seconds tolerated_overrun = 2s;
// A pod that is stopped at its last safe moment should not lose a second of grace for the milliseconds that takes.
constexpr Duration lateness = 250ms;

Seconds own_grace(const Pod& pod, const Window& window, const Policy& policy) {
  return pod.deletion ? pod.deletion->grace : window.grace.value_or(policy.pod_termination_grace.value_or(pod.grace));
}

}  // namespace

Seconds grace_for(const Pod& pod, const Window& window, const Policy& policy, Time now) {
  Seconds grace = own_grace(pod, window, policy);
  if (const auto end = window.end()) {
    // The API server counts a shortened grace period from the first request.
    const Time from = pod.deletion ? pod.deletion->due - pod.deletion->grace : now;
    if (from + grace > *end + lateness) {
      grace = std::chrono::floor<Seconds>(*end - from);
    }
  }
  return std::max(grace, 1s);
}

std::optional<Time> last_safe_moment(const Pod& pod, const Window& window, const Policy& policy) {
  const auto end = window.end();
  if (!end) {
    return std::nullopt;
  }
  if (is_own_pod(pod, policy)) {
    // Lifeboat stops at once when told to, and every other pod's last safe moment needs it running.
    return std::max(*end, window.started + own_pod_reprieve);
  }
  const Duration half_of_window = std::max(*end - window.started, 0ms) / 2;
  return *end - std::min<Duration>(std::max(own_grace(pod, window, policy), 1s), half_of_window);
}

bool stops_too_late(const Pod& pod, const Window& window, const Policy& policy, Time now) {
  const auto end = window.end();
  return end && pod.deletion && pod.deletion->due > std::max(*end + tolerated_overrun, now) &&
         grace_for(pod, window, policy, now) < pod.deletion->grace;
}

}  // namespace lifeboat
