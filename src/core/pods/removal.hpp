#pragma once

#include "core/model/budget.hpp"
#include "core/pods/attempts.hpp"
#include "core/pods/handling.hpp"
#include "core/pods/window.hpp"

// Which request is due for a pod whose turn has come. A refusal is retried when something has changed and not in a
// loop, and a budget is passed only on a refusal that came after the pod's moment.
namespace lifeboat {

// All that is known of one pod, while its node's pods are planned.
struct PodInputs {
  const Pod& pod;
  Handling handling;
  const PodHistory& history;
  std::optional<Time> last_safe;
  std::optional<std::vector<const Budget*>> budgets;  // Unset if they are unknown.
};

// A text that changes whenever the pod's readiness or one of its budgets does.
std::string state_of_budgets(const PodInputs& inputs);

struct PodSnapshot;

class Removals {
 public:
  Removals(const EvictionWindow& window, const PodSnapshot& snapshot, RequeueClock& clock)
      : window_(window), snapshot_(snapshot), clock_(clock) {}

  // For each of the node's pods, before any is asked about.
  void count_pending(const PodInputs& inputs);
  // Whether a request that was accepted lately has done all that is needed, though the watch has yet to show it.
  bool is_accepted(const PodInputs& inputs);
  std::optional<Method> next_request(const PodInputs& inputs, bool out_of_time);

 private:
  bool is_deletion_due(const PodInputs& inputs);
  bool is_eviction_due(const PodInputs& inputs);
  bool is_stalled(const Pod& pod);
  bool claim_disruption(const Pod& pod, const std::vector<const Budget*>& budgets);

  const EvictionWindow& window_;
  const PodSnapshot& snapshot_;
  RequeueClock& clock_;
  std::map<const Budget*, std::int64_t> disruptions_claimed_;
};

// What is said of a pod whose eviction is refused, or gets no answer. A process that carries a drain on has been
// refused nothing yet. What the node's record says stands until it knows as much, so that a restart neither hides a
// blocked pod nor resets the time for which it has been blocked.
std::optional<Blocker> explain_refusal(const PodInputs& inputs, const Node& node, Time started, RequeueClock& clock);

}  // namespace lifeboat
