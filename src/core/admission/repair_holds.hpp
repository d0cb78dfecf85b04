#pragma once

#include <map>
#include <set>

#include "core/admission/cluster_view.hpp"
#include "core/model/repair_policy.hpp"

// Repair terminates machines, and when many nodes look broken at once the fault is seldom theirs. These are the reasons
// to hold a repair back. A repair that is under way is held to them again before each step.
namespace lifeboat {

// A RepairPolicy's limits, and the counts that they are held against.
struct PolicyLoad {
  const RepairPolicy* policy = nullptr;
  std::size_t control_planes_expected = 0;  // How many control-plane nodes there were when it last replaced one.
  std::size_t nodes = 0;
  std::size_t unhealthy = 0;
  std::size_t repairing = 0;
  bool can_act_on_a_node = false;
  std::set<std::string> overlaps;  // The other policies that select some of its nodes.

  [[nodiscard]] bool has_too_many_unhealthy() const { return unhealthy > policy->max_unhealthy.rounded_up(nodes); }
  // On all of its nodes.
  [[nodiscard]] std::optional<Hold> hold() const;
};

struct ZoneHealth {
  std::size_t nodes = 0;
  std::size_t unhealthy = 0;
};

struct ControlPlaneNode {
  const Node* node = nullptr;
  bool is_unhealthy = false;  // By some policy.
};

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
  std::optional<Hold> without_step;         // It has no step left, or none that anything can take.
  std::optional<Hold> by_check;             // Its next step has been checked, and cannot be taken.
  std::optional<Time> recovering_until;     // Only while that is still ahead.
  std::optional<Time> backoff_until;        // Only while that is still ahead: it is a replacement that has failed too.
};

// What the policies add to the ClusterView: which nodes are unhealthy by their conditions.
struct RepairView {
  const ClusterView& cluster;
  std::optional<Hold> unreadable;  // The policies cannot be read.
  std::map<std::string, PolicyLoad> policies;
  std::map<std::string, ZoneHealth, std::less<>> zones;
  std::vector<ControlPlaneNode> control_plane;
};

// Returns the holds, by the node's name, and counts the others as repairing.
std::map<std::string, Hold> admit_repairs(std::vector<RepairRequest> requests, RepairView& view);

// Whether so many nodes of that policy, or of the node's zone, are unhealthy that none is repaired.
bool is_short_circuited(const Node& node, const std::string& policy, const RepairView& view);

}  // namespace lifeboat
