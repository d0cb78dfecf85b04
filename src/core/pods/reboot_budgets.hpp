#pragma once

#include "core/pods/pod_inputs.hpp"
#include "core/pods/pod_plan.hpp"

// A pod that stays on its node through a reboot is down for as long as one that is evicted, and no eviction asks its
// budget. So the drain asks in its place.
namespace lifeboat {

// Adds to `plan` the budgets to watch, and either the room that the pods take in them or the pods that have none.
void check_budgets_for_reboot(const std::vector<PodInputs>& staying, const PodSnapshot& workload,
                              const EvictionWindow& window, RequeueClock& clock, PodPlan& plan);

}  // namespace lifeboat
