#pragma once

#include "core/pods/pod_case.hpp"
#include "core/pods/window.hpp"

// Which request is due for a pod whose turn has come. A refusal is retried when something has changed and not in a
// loop, and a budget is passed only on a refusal that came after the pod's moment.
namespace lifeboat {

// As PodStep::budgets_seen.
std::string state_of_budgets(const PodCase& subject);

class Removals {
 public:
  Removals(const Window& window, const std::set<std::string>& stalled_namespaces, Moment& moment)
      : window_(window), stalled_namespaces_(stalled_namespaces), moment_(moment) {}

  // For each of the node's pods, before any is asked about.
  void count_pending(const PodCase& subject);
  // Whether a request that was accepted lately has done all that is needed, though the watch has yet to show it.
  bool is_accepted(const PodCase& subject);
  std::optional<Method> next_request(const PodCase& subject, bool out_of_time);

 private:
  bool is_deletion_due(const PodCase& subject);
  bool is_eviction_due(const PodCase& subject);
  bool is_stalled(const Pod& pod);
  bool claim_disruption(const Pod& pod, const std::vector<const Budget*>& budgets);

  const Window& window_;
  const std::set<std::string>& stalled_namespaces_;
  Moment& moment_;
  std::map<const Budget*, std::int64_t> disruptions_claimed_;
};

}  // namespace lifeboat
