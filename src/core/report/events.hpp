#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/kube_event.hpp"
#include "core/model/drain_result.hpp"
#include "core/model/node.hpp"
#include "core/pods/pod_plan.hpp"
#include "core/terms/handover.hpp"

// All the words of a node's Events and log lines, in one place. They are made from the difference between two states,
// so that each is said once, and only when it is true.
namespace lifeboat {

// What a stored change to a node's notices and marks amounts to.
std::vector<KubeEvent> change_events(const Node& before, const Node& after);
std::vector<KubeEvent> progress_events(const Progress& before, const Progress& after, const EvictionWindow& window,
                                       std::string_view status);
std::vector<KubeEvent> unreadable_events(const Node& node);
KubeEvent blocked_event(std::string_view status);
KubeEvent stalled_event(Duration timeout, std::string_view status);
KubeEvent unsettled_event(const Settling& settling);
KubeEvent deletion_event(const Pod& pod, const PodHistory& history, const EvictionWindow& window);
KubeEvent detached_event(const Pod& pod);
KubeEvent reattached_event(const Pod& pod, std::string_view why);
KubeEvent not_replaced_event(std::string_view pod, std::string_view why);
KubeEvent past_rollout_event(const WorkloadId& id, std::string_view why);
KubeEvent overload_event(std::size_t backlog);
// For the workload itself, in its own namespace.
KubeEvent workload_event(const WorkloadHistory& history, const Node& node, const Notice& cause);
KubeEvent workload_event(const WorkloadHistory& history, const Node& node, const ExternalDrain& drain);
KubeEvent external_drain_event(const ExternalDrain& drain);
KubeEvent unprotected_event(const HeldEviction& held);
// "had no Ready pod for 12s", or empty.
std::string describe_outage(const WorkloadHistory& history);
// "deployment/cart in shop (deleted past its budget)", for each workload.
std::string describe(const HurtPods& hurt);

// "controller a/b is gone". `other` had the node, or was expected to take it.
std::string describe(Handover handover, const EvacuatorId& other);
KubeEvent takeover_event(Handover handover, const EvacuatorId& other);
KubeEvent standing_by_event(const EvacuatorId& self, const EvacuatorId& other, std::string_view work);
KubeEvent hold_event(const Hold& hold);
KubeEvent repair_hold_event(const Hold& hold);
KubeEvent repair_failure_event(std::string_view error);

// "3 pods left. shop/cart-1, since ...: budget cart allows no disruption". Empty if nothing is known to be left.
std::string describe(const Remaining& remaining);
// "Waiting for 2 volumes to detach: a, b". Empty while there are pods.
std::string describe_awaited(const Remaining& remaining);

// One sentence for a chat: what happened, to which node, and who was hurt. Only a clean outcome begins with "Node".
std::string outcome_sentence(const DrainResult& result);

}  // namespace lifeboat
