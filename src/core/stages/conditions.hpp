#pragma once

#include <string>
#include <vector>

#include "core/model/node.hpp"

// Other tools and people go by a node's conditions, and may write the same types themselves. Lifeboat changes and
// removes only its own: those that the record lists, or that it has signed where there is no record.
namespace lifeboat {

bool says_draining(const Node& node);

// These follow from the notices alone. A report-only agent writes `Terminating` too.
void set_terminating_condition(Node& node, RequeueClock& clock);
void set_maintenance_condition(Node& node, RequeueClock& clock);
// MaintenanceInProgress is set while a Maintenance is at its steps.
void set_in_progress_condition(Node& node, RequeueClock& clock);

// The types of the drain's conditions that are on the node and ours.
std::vector<std::string> own_drain_conditions(const Node& node);
// Lists in the record those too that nobody has set. This is stored before they are, so no crash can orphan one.
void claim_drain_conditions(Node& node);
// Makes those that the record lists say what the record does.
void set_drain_conditions(Node& node, const Notice& cause, RequeueClock& clock);
void remove_drain_conditions(Node& node);

// An agent that finds no room for its notice can still set Terminating. This makes the notice from that condition.
void add_notice_from_terminating_condition(Node& node, Time now);

}  // namespace lifeboat
