#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/model/constraints.hpp"
#include "core/model/drain_state.hpp"
#include "core/model/node.hpp"
#include "core/model/ownership.hpp"
#include "core/model/share.hpp"

// What admission is told: facts about the nodes that want something, and about those around them, with no judgement in
// them. It is gathered afresh from the live Nodes each time, so a deleted node or a dead leader cannot leak a slot.
namespace lifeboat {

struct DrainRequest {
  const Node* node = nullptr;
  DrainState state;
  MachineFacts machine;
};

// A RepairPolicy's limits, and the counts that they are held against.
struct PolicyLoad {
  std::string spec_error;
  bool paused = false;
  bool observes = false;
  bool takes_control_plane = false;
  std::size_t control_planes_expected = 0;  // How many there were when it last replaced one.
  Share max_unhealthy;
  std::size_t max_concurrent = 0;
  std::size_t nodes = 0;
  std::size_t unhealthy = 0;
  std::size_t repairing = 0;
};

struct ZoneHealth {
  std::size_t nodes = 0;
  std::size_t unhealthy = 0;
};

struct ControlPlaneNode {
  const Node* node = nullptr;
  bool is_unhealthy = false;  // By some policy.
};

// A repair that is due, or is about to go on. One that is under way asks again before each step.
struct RepairRequest {
  enum class State : std::uint8_t {
    UnderWay,   // PolicyLoad::repairing counts it.
    Beginning,  // It has been admitted, and its notice is on its way to the API server.
    New,
  };
  const Node* node = nullptr;
  const Ownership* owner = nullptr;
  State state = State::New;
  Time due;
  std::string policy;                       // The one that repairs it.
  std::vector<std::string> other_policies;  // That find it unhealthy too.
  std::optional<Hold> without_step;         // It has none left, or none that anything can take.
  std::optional<Hold> by_check;             // Its next step has been looked into, and cannot be taken.
  std::optional<Time> recovering_until;     // Still ahead.
  std::optional<Time> backoff_until;        // Still ahead: it is a replacement that has failed in turn.
};

struct RepairView {
  std::map<std::string, PolicyLoad> policies;
  std::map<std::string, ZoneHealth, std::less<>> zones;
  std::vector<RepairRequest> requests;
  std::vector<ControlPlaneNode> control_plane;
  std::optional<Hold> unreadable;  // Something that could forbid any repair cannot be read.
};

// A node that a Maintenance has yet to take, and that nothing else has.
struct MaintenanceRequest {
  const Node* node = nullptr;
  bool is_control_plane = false;

  // In which they go.
  [[nodiscard]] auto order() const {
    return std::tuple(is_control_plane, node->labels.find("topology.kubernetes.io/zone").value_or(""),
                      node->unschedulable, std::string_view(node->name));
  }
};

// A Maintenance's limits, and the counts that they are held against.
struct MaintenanceLoad {
  std::string name;
  std::string spec_error;
  bool paused = false;
  std::size_t failed = 0;
  std::size_t max_failures = 0;
  std::optional<Hold> outside_window;
  std::optional<Hold> gate;
  std::size_t max_unavailable = 1;
  std::vector<std::string> unavailable;  // Each of its nodes that is down for any reason, or missing.
  std::vector<MaintenanceRequest> under_way;
  bool has_node_in_line = false;  // One that has begun, and waits for a drain's slot.
  std::optional<Hold> settling;
  std::optional<std::string> latest_zone;
  std::string control_plane_problem;
  std::vector<MaintenanceRequest> requests;
};

struct FleetView {
  std::vector<DrainRequest> drains;
  std::vector<SettlingDrain> settling;
  std::map<std::string, std::size_t> group_sizes;  // By group_of().
  std::vector<std::string> cordoned_control_planes;
  std::vector<Pause> pauses;  // Those that stand.
  RepairView repairs;
  std::vector<MaintenanceLoad> maintenances;
};

inline std::string_view zone_of(const Node& node) {
  return node.labels.find("topology.kubernetes.io/zone").value_or("");
}

}  // namespace lifeboat
