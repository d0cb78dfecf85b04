#pragma once

#include "core/base/kube_event.hpp"
#include "core/stages/plan.hpp"

namespace lifeboat {

// For a daemon's dry run: an Event for each pod, with what the node's drain would do to it, and one that sums them up.
// `budgets` are by namespace. It sees no other node, and takes each replacement to find one.
std::vector<KubeEvent> rehearse(const Plan& plan, const std::vector<const Pod*>& pods, const WorkloadViews& views,
                                const std::map<std::string, std::vector<const Budget*>>& budgets,
                                const EvacuatorPolicy& policy, Time now);

}  // namespace lifeboat
