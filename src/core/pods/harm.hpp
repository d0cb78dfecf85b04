#pragma once

#include "core/model/drain_history.hpp"
#include "core/pods/pod_plan.hpp"

// Which pods a drain has hurt, as opposed to moved.
namespace lifeboat {

// What it does to the pod if this request is accepted. It has no harms if the pod leaves well.
HurtPod harm_of_removal(const Pod& pod, Method method, Seconds grace, const PodHistory& history,
                        const EvictionWindow& window, Time now);

HurtPods left_at_deadline(const PodPlan& plan, Time deadline);

}  // namespace lifeboat
