#include "core/base/find.hpp"
#include "core/pods/pod_plan.hpp"

namespace lifeboat {

void check_budgets_for_reboot(const std::vector<PodInputs>& staying, const PodSnapshot& snapshot,
                              const EvictionWindow& window, RequeueClock& clock, PodPlan& plan) {
  BudgetReservations needed;
  const std::size_t left_before = plan.left.size();
  for (const PodInputs& inputs : staying) {
    const Pod& pod = inputs.pod;
    std::set<std::string>& awaited = plan.awaited_budgets[pod.namespace_name];
    const auto forced_from = forcing_moment(pod, window);
    const bool is_too_late = window.is_rebooting || (forced_from && clock.reached_or_requeue(*forced_from));
    std::string why;
    for (const Budget* budget : inputs.budgets.value_or(std::vector<const Budget*>{})) {
      const std::string key = pod.namespace_name + "/" + budget->name;
      const std::int64_t taken = value_at(snapshot.reserved_elsewhere, key);
      const bool has_room =
          !pod.ready || (++needed[key] + taken <= budget->disruptions_allowed && budget->status_is_current);
      if (!has_room) {
        awaited.insert(budget->name);
        why = fmt::format("budget {} allows no disruption ({} healthy, {} needed), and the reboot would stop it",
                          budget->name, budget->current_healthy, budget->desired_healthy);
      }
    }
    if (is_too_late || (inputs.budgets && why.empty())) {
      continue;
    }
    plan.left.push_back(&pod);
    if (inputs.budgets || clock.reached_or_requeue(window.started + answer_timeout)) {
      plan.blockers.push_back({.pod = pod.full_name(),
                               .reason = BlockReason::Budget,
                               .why = inputs.budgets ? why : "its budgets cannot be read, and the reboot would stop it",
                               .since = window.started});
    }
  }
  if (plan.left.size() == left_before) {
    plan.reserved = std::move(needed);
  } else {
    clock.reached_or_requeue(clock.now() + 2s);  // Nothing tells when another node gives its reservation up.
  }
}

}  // namespace lifeboat
