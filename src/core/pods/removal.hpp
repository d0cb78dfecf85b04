#pragma once

#include "core/pods/pod_inputs.hpp"
#include "core/pods/window.hpp"

// Which request is due for a pod whose turn has come. A refusal is retried when something has changed and not in a
// loop, and a budget is passed only on a refusal that came after the pod's moment.
namespace lifeboat {

// As PodStep::budgets_seen.
std::string state_of_budgets(const PodInputs& subject);

class Removals {
 public:
  Removals(const EvictionWindow& window, const std::set<std::string>& stalled_namespaces, RequeueClock& clock)
      : window_(window), stalled_namespaces_(stalled_namespaces), clock_(clock) {}

  // For each of the node's pods, before any is asked about.
  void count_pending(const PodInputs& subject);
  // Whether a request that was accepted lately has done all that is needed, though the watch has yet to show it.
  bool is_accepted(const PodInputs& subject);
  std::optional<Method> next_request(const PodInputs& subject, bool out_of_time);

 private:
  bool is_deletion_due(const PodInputs& subject);
  bool is_eviction_due(const PodInputs& subject);
  bool is_stalled(const Pod& pod);
  bool claim_disruption(const Pod& pod, const std::vector<const Budget*>& budgets);

  const EvictionWindow& window_;
  const std::set<std::string>& stalled_namespaces_;
  RequeueClock& clock_;
  std::map<const Budget*, std::int64_t> disruptions_claimed_;
};

}  // namespace lifeboat
