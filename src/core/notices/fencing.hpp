#pragma once

#include "core/model/node.hpp"

// A machine that is off no longer runs its pods, but Kubernetes cannot know that. A Fenced notice says so. It outlasts
// whatever led to it, since the node must take no pod until it is on a new boot.
namespace lifeboat {

// `id` tells this fencing from any other of the node.
Notice fence_notice(std::string id, std::string description);
// Ends a Fenced notice once the node is Ready on another boot.
void end_fence_if_rebooted(Notice& notice, const Node& node, Time now);
// Whether it has been fenced, and has come back since.
bool is_back_from_fence(const Node& node);

}  // namespace lifeboat
