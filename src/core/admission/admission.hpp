#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/admission/fleet_view.hpp"
#include "core/admission/limits.hpp"

// Draining or repairing too many nodes at once is an outage of our own making. Everything that can wait therefore asks
// this one function, which sees all of it together, and says for each node either "now" or one reason why not.
namespace lifeboat {

struct MaintenanceAdmission {
  std::vector<const Node*> nodes;
  std::optional<Hold> hold;  // On the next that is left.
  bool is_stopped = false;   // So that a node which still waits for its drain's slot is not to start either.
  bool needs_hold_while = false;
};

// By the node's name.
struct Admissions {
  std::vector<std::string> drains;  // In the order in which they go.
  std::map<std::string, Hold> held_drains;
  std::set<std::string> repairs;
  std::map<std::string, Hold> held_repairs;
  std::map<std::string, Hold> held_policies;       // By the policy's name: those that repair none of their nodes.
  std::vector<MaintenanceAdmission> maintenances;  // In the order in which they were given.
};

// "label=value", or empty for the nodes of which neither Node nor Machine says.
std::string group_of(const Node& node, const Limits& limits, const MachineFacts& machine = {});

Admissions admit(FleetView fleet, const Limits& limits);

}  // namespace lifeboat
