#pragma once

#include "core/model/node.hpp"
#include "core/operation/step_status.hpp"

// What a step has been seen to do. A kubelet is Ready before its etcd or its network plugin is, so a node is back only
// when its static and DaemonSet pods are.
namespace lifeboat {

[[nodiscard]] bool has_new_boot(const Node& node, const StepAttempt& step);
// Ready, and on a new boot if the last step calls for one.
[[nodiscard]] bool is_back(const Node& node, const Operation& operation);

// Before the first step. On a retry, those that the failed run left unready are still to be waited for.
void note_system_pods(Operation& operation, const std::vector<const Pod*>& pods);
// Completes "it ...". Empty once the node and its system pods are back.
std::string why_not_verified(Operation& operation, const Node& node, const StepStatus& status, RequeueClock& clock);

// Whether the step's Job is known to have run nothing on the node.
bool has_never_run(const StepAttempt& step, const Node& node, const StepStatus& status);
// False only if no step can have acted on the machine, so that the node is safe to restore.
bool may_be_touched(const Operation& operation, const Node& node, const StepStatus& status);

}  // namespace lifeboat
