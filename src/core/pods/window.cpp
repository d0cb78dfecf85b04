#include "core/pods/window.hpp"

#include <algorithm>

namespace lifeboat {
namespace {

// A request's own travel time puts its pod slightly past the end, which is what the margin is for.
constexpr Seconds tolerated_overrun = 2s;
// A pod should not lose grace because many others have the same last safe moment. The margin has room for this.
constexpr Duration lateness = 1s;

std::optional<Time> moment_before(std::optional<Time> deadline, const Pod& pod, const EvictionWindow& window) {
  if (!deadline) {
    return std::nullopt;
  }
  const Time end = *deadline - deadline_margin;
  if (is_evacuator_pod(pod, window.rules)) {
    // Lifeboat stops at once when told to, and every other pod's last safe moment needs it running.
    return std::max(end, window.started + own_pod_delay);
  }
  const Duration half_of_window = std::max(end - window.started, 0ms) / 2;
  return end - std::min<Duration>(std::max(own_grace(pod, window), 1s), half_of_window);
}

}  // namespace

Seconds own_grace(const Pod& pod, const EvictionWindow& window) {
  return pod.deletion ? pod.deletion->grace : window.grace.value_or(pod.grace);
}

Seconds grace_for(const Pod& pod, const EvictionWindow& window, Time now) {
  Seconds grace = own_grace(pod, window);
  if (const auto end = window.end()) {
    // The API server counts a shortened grace period from the first request.
    const Time from = pod.deletion ? pod.deletion->due - pod.deletion->grace : now;
    if (from + grace > *end + lateness) {
      grace = std::chrono::floor<Seconds>(*end - from);
    }
  }
  return std::max(grace, 1s);
}

std::optional<Time> last_safe_moment(const Pod& pod, const EvictionWindow& window) {
  return moment_before(window.deadline, pod, window);
}

std::optional<Time> last_unhurried_moment(const Pod& pod, const EvictionWindow& window) {
  return moment_before(window.soonest_end, pod, window);
}

bool is_out_of_spare_time(const Pod& pod, const EvictionWindow& window, RequeueClock& clock) {
  const auto last = last_unhurried_moment(pod, window);
  return window.drops_optional_work || (last && clock.reached_or_requeue(*last - window.time_for_backlog));
}

std::optional<Time> end_of_tier_wait(const Pod& pod, const EvictionWindow& window) {
  const auto last = last_unhurried_moment(pod, window);
  if (!last || is_evacuator_pod(pod, window.rules)) {
    return last_safe_moment(pod, window);
  }
  const Time from = std::min(window.evictions_from, *last);
  return from + (*last - from) / 2;
}

std::optional<Time> forcing_moment(const Pod& pod, const EvictionWindow& window) {
  return moment_before(window.forcing_deadline, pod, window);
}

bool stops_too_late(const Pod& pod, const EvictionWindow& window, Time now) {
  const auto end = window.end();
  return end && pod.deletion && pod.deletion->due > std::max(*end + tolerated_overrun, now) &&
         grace_for(pod, window, now) < pod.deletion->grace;
}

bool waits_for_load_balancers(const Pod& pod, const EvictionWindow& window, RequeueClock& clock) {
  return window.evictions_from > window.started &&
         !clock.reached_or_requeue(
             std::min(window.evictions_from, last_unhurried_moment(pod, window).value_or(Time::max())));
}

}  // namespace lifeboat
