#pragma once
// A node that is drained may be rebooting, or waiting for a person. This is what `status` says of that.

#include "core/model/node.hpp"
#include "runtime/json.hpp"

namespace lifeboat::cli {

// The repair or the Maintenance that holds the node, or null.
const Operation* holding_operation(const Node& node);

// "Rebooting", "OutOfSteps" or "Fenced". Empty while the drain's own phase says it all.
std::string_view phase_beyond_drain(const Node& node);

// "RepairPolicy workers, for Ready=Unknown. Tried: Reboot".
std::string describe_operation(const Operation& operation);
json::value operation_json(const Operation* operation);

}  // namespace lifeboat::cli
