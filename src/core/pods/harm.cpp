#include "core/pods/pod_plan.hpp"
#include "core/pods/replicas.hpp"

namespace lifeboat {

HurtPod harm_of_removal(const Pod& pod, Method method, Seconds grace, const PodHistory& history,
                        const EvictionWindow& window, Time now) {
  HurtPod hurt{.time = now};
  if (pod.finished) {
    return hurt;
  }
  if (method == Method::Delete && !pod.deletion) {
    hurt.add(history.eviction.outcome == Outcome::RefusedByBudget ? Harm::PastBudget : Harm::Deleted);
  }
  if (pod.is_unmanaged() && !pod.is_safe_to_evict && !pod.deletion) {
    hurt.add(Harm::Destroyed);
  }
  // One that has never run has no work to finish.
  if (const Seconds full = own_grace(pod, window); grace < full && !pod.never_started) {
    hurt.add(Harm::GraceCut);
    hurt.grace = grace;
    hurt.full_grace = full;
  }
  hurt.workload = hurt.harms.any() ? excerpt(workload_of(pod)) : "";
  return hurt;
}

HurtPods left_at_deadline(const PodPlan& plan, Time deadline) {
  HurtPods pods;
  for (const Pod* pod : plan.left) {
    HurtPod& hurt = pods[pod->full_name()] = {.workload = excerpt(workload_of(*pod)), .time = deadline};
    hurt.add(Harm::LeftAtDeadline);
  }
  return pods;
}

}  // namespace lifeboat
