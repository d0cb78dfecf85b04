#pragma once

#include <set>
#include <tuple>

#include "core/admission/cluster_view.hpp"
#include "core/model/node.hpp"

// Which nodes of a Maintenance begin now, and whether one that is under way may take its next step. Each node also
// passes admit() as a drain like any other.
namespace lifeboat {

// A Maintenance's limits, and the nodes that they are held against.
struct MaintenanceLoad {
  std::optional<Hold> stopped;     // It is invalid, halted, paused or outside its window.
  std::optional<Hold> hold_while;  // The last answer of Prometheus was no.
  std::size_t max_unavailable = 1;
  std::vector<const NodeView*> members;  // All that it selects.
  std::vector<std::string> missing;      // For people: the nodes that are gone, and awaited.
  std::optional<Hold> between_nodes;     // No node starts, but those that have are not called off.
  bool takes_control_plane_first = false;
  std::optional<Hold> before_workers;  // A control-plane node that has to go first is not done.
  std::vector<const NodeView*> under_way;
  std::vector<const NodeView*> requests;  // Those that are due, and that nothing else has.
  bool has_node_in_line = false;          // One has begun, and waits for a drain slot.
  std::optional<std::string> latest_zone;
};

struct MaintenanceAdmission {
  std::vector<const Node*> nodes;
  std::optional<Hold> hold;  // On the next node that is left.
  bool is_stopped = false;   // So that a node which still waits for its drain slot is not to start either.
  bool needs_hold_while = false;
};

// `starting` are the nodes that other Maintenances have just been given, and gets this one's too.
MaintenanceAdmission admit_maintenance(MaintenanceLoad load, const ClusterView& cluster,
                                       std::set<const Node*>& starting);

// For a node that is under way.
std::optional<Hold> hold_on_step(const NodeView& view, const MaintenanceLoad& load, const ClusterView& cluster);

// The order in which a Maintenance takes its nodes.
inline auto maintenance_order(const NodeView& view) {
  return std::tuple(view.is_control_plane(), zone_of(*view.node), view.node->unschedulable,
                    std::string_view(view.node->name));
}

}  // namespace lifeboat
