#pragma once

#include <optional>
#include <string>

#include "core/admission/fleet_view.hpp"

// Repair ends machines, and when many nodes look broken at once the fault is seldom theirs. These are the reasons for
// which admit() holds a repair back, in the order in which they are given.
namespace lifeboat {

std::optional<Hold> hold_on_policy(const std::string& name, const PolicyLoad& load);
std::optional<Hold> hold_on_repair(const RepairRequest& request, const RepairView& view);
// Whether a brake for widespread failure is on for the node, by that policy or by its zone.
bool is_short_circuited(const Node& node, const std::string& policy, const RepairView& view);

}  // namespace lifeboat
