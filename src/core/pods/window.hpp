#pragma once

#include <optional>

#include "core/pods/handling.hpp"

// A machine that goes away kills whatever still runs on it. So each pod's grace period has to fit the time that is
// left, and there is a last moment up to which its budget can be honoured. docs/drain.md has the formulas.
namespace lifeboat {

// Pods are to be gone this long before the deadline.
constexpr Seconds deadline_margin = 5s;

// A controller keeps its own pod for this long into a drain, to hand its Lease over and get the other requests out.
constexpr Seconds own_pod_delay = 3s;

// A drain with so little time left waits for no turn, and if the deadline is the cloud's, for no rollout or Job.
constexpr Duration near_deadline = 10min;

// The terms, as the pods meet them.
struct EvictionWindow {
  Time started;
  // The earliest that is known. Nothing else cuts a grace period or ends a `wait`.
  std::optional<Time> deadline;
  // The earliest for which a budget may be passed. One notice's "delete" does not apply to another's deadline.
  std::optional<Time> forcing_deadline;
  // The earliest, be it only assumed. It ends the waits that are a courtesy: for tiers, replacements and load
  // balancers.
  std::optional<Time> soonest_end = deadline;
  // Until then, load balancers may still send traffic.
  Time evictions_from = started;
  std::optional<Seconds> grace;  // For every pod.
  Seconds skip_wait{};           // If above zero, a pod that is this long past its deletion time counts as gone.
  bool replace_first = false;
  bool is_replace_first_stated = false;
  bool keeps_to_rollouts = false;  // And waits for a Job that an eviction would fail.
  Duration rollout_timeout{};
  // What the other evictions of a storm are expected to take. Waits for replacements and room end so much sooner.
  Duration time_for_backlog{};
  bool drops_optional_work = false;  // The evictions would not fit otherwise.
  bool make_room = false;
  bool ranks_replacements = false;  // Where room is scarce, it goes first to the workloads that would have an outage.
  bool skips_eviction = false;      // Each pod is deleted in its turn.
  bool passes_budgets_of_unready = false;  // A pod that is not Ready is deleted as soon as its budget refuses.
  bool is_rebooting = false;  // It is too late to ask the budgets of the pods that stay through the reboot.
  PodRules rules;

  [[nodiscard]] std::optional<Time> end() const {
    return deadline ? std::optional(*deadline - deadline_margin) : std::nullopt;
  }
};

// What the pod would get with no deadline.
Seconds own_grace(const Pod& pod, const EvictionWindow& window);
// The grace period to ask for at `now`: the pod's own, cut to fit the window, and never under a second.
Seconds grace_for(const Pod& pod, const EvictionWindow& window, Time now);

// Until then a `wait` holds. Without a known deadline it does so for good.
std::optional<Time> last_safe_moment(const Pod& pod, const EvictionWindow& window);

// The last safe moment by the soonest end, known or assumed. Until then the pod can wait for a replacement, or for load
// balancers.
std::optional<Time> last_unhurried_moment(const Pod& pod, const EvictionWindow& window);
// Whether the pod has no more time to wait for a replacement, a rollout or room.
bool is_out_of_spare_time(const Pod& pod, const EvictionWindow& window, RequeueClock& clock);
// Until then it waits for earlier tiers: half of its time, so that a blocked pod leaves its budget the other half.
std::optional<Time> end_of_tier_wait(const Pod& pod, const EvictionWindow& window);
// From then on it is deleted if its eviction is refused.
std::optional<Time> forcing_moment(const Pod& pod, const EvictionWindow& window);

// Whether it is deleted without waiting for that moment, once its budget has refused.
inline bool passes_budget_at_once(const Pod& pod, const EvictionWindow& window) {
  return window.passes_budgets_of_unready && !pod.ready;
}
// Whether the pod is already stopping, but on a grace period that outlasts the window.
bool stops_too_late(const Pod& pod, const EvictionWindow& window, Time now);

bool waits_for_load_balancers(const Pod& pod, const EvictionWindow& window, RequeueClock& clock);

}  // namespace lifeboat
