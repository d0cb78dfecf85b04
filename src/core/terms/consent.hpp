#pragma once

#include "core/model/node.hpp"
#include "core/pods/handling.hpp"

// Where the cloud or the platform takes a node, its pods are lost either way, and an eviction gives them their SIGTERM.
// Where Lifeboat starts the disruption, it destroys nothing that a person has not asked it to.
namespace lifeboat {

// Sets `consent` and `only_reboots`, from the notices that the node is being drained for.
void add_consent(PodRules& rules, const Node& node);

}  // namespace lifeboat
