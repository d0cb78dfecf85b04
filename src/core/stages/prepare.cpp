// Between the cordon and the first eviction: starts the drain's clock, turns the terms into its window, and gives load
// balancers their time to stop sending traffic.
#include <algorithm>

#include "core/stages/stages.hpp"

namespace lifeboat::stages {
namespace {

Window window_of(const Plan& plan, Power power) {
  const Verdict& verdict = plan.verdict;
  const DrainRules& rules = verdict.terms.rules;
  const Time started = *plan.progress.started;
  Window window{.started = started,
                .deadline = verdict.known_deadline,
                .forcing_deadline = verdict.forcing_deadline,
                .soonest_end = verdict.soonest_end,
                .evictions_from = started + (rules.exclude_from_load_balancers ? rules.load_balancer_drain_time : 0s),
                .grace = verdict.terms.pod_grace,
                .skip_wait = skip_wait_of(rules, verdict.causes),
                .replace_first = verdict.terms.replace_first,
                .rules = plan.window.rules};
  if (power == Power::Off) {  // A budget protects nothing on a machine that is off.
    window.deadline = started;
    window.soonest_end = started;
    window.forcing_deadline = verdict.terms.at_deadline == AtDeadline::Delete ? started : window.forcing_deadline;
  }
  return window;
}

// Once one pod has to go, the next stage begins, and holds the others back itself. An empty node waits in `detach`.
bool do_all_pods_wait(const StageInput& input, const Window& window) {
  const auto& workload = input.situation.workload;
  if (!workload || window.evictions_from == window.started) {
    return false;
  }
  std::vector<const Pod*> leaving = workload->pods;
  std::erase_if(leaving, [&](const Pod* pod) { return handling_of(*pod, window.rules).treatment == Treatment::Stay; });
  return !leaving.empty() && std::ranges::all_of(leaving, [&](const Pod* pod) {
    return !pod->deletion && waits_for_load_balancers(*pod, window, input.moment);
  });
}

}  // namespace

StageResult prepare(const StageInput& input, Plan& plan) {
  if (!plan.drains()) {
    return StageResult::Done;
  }
  plan.progress.started = plan.progress.started.value_or(input.moment.now());
  plan.window = window_of(plan, input.situation.power);
  if (!do_all_pods_wait(input, plan.window)) {
    return StageResult::Done;
  }
  plan.pods.all_told_to_stop = false;
  plan.remaining = {.pods = plan_pods(plan.node, *input.situation.workload, plan.window, input.moment).remaining,
                    .awaited = Awaited::LoadBalancers,
                    .awaited_until = plan.window.evictions_from};
  return StageResult::Waiting;
}

}  // namespace lifeboat::stages
