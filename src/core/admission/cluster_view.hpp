#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/model/constraints.hpp"
#include "core/model/drain_state.hpp"
#include "core/model/node.hpp"
#include "core/model/share.hpp"

// The one view that all admission goes by, and the one count of the nodes that are busy or down. It is gathered afresh
// from the live Nodes each time, so a deleted node or a dead leader cannot leak a slot.
namespace lifeboat {

// Why a node counts against the limits. It does so from its cordon until its steps are verified and its workloads have
// settled, whoever has it.
enum class Activity : std::uint8_t { None, Draining, AtSteps, Settling, OtherTool };

// What a node's pods mean for its place in the line.
struct NodeProfile {
  enum class Cost : std::uint8_t { Empty, Evicts, RestartsJob, Waits };

  Cost cost = Cost::Empty;
  std::size_t gang = 0;  // The same for all the nodes that gangs join, or else 0.
  // The budgets and small workloads that other nodes have too. The fewer do, the more each weighs.
  std::map<std::size_t, double> shared;
};

using NodeProfiles = std::map<std::string, NodeProfile>;

struct NodeView {
  const Node* node = nullptr;  // With the changes that are on their way to the API server.
  DrainState state;
  MachineFacts machine;
  const NodeProfile* profile = nullptr;  // Null if its pods have not been looked at.

  [[nodiscard]] Activity activity() const;
  [[nodiscard]] bool is_ready() const { return node->readiness == Readiness::Ready; }
  [[nodiscard]] bool is_control_plane() const { return node->is_control_plane() || machine.is_control_plane; }
};

struct ClusterView {
  std::vector<NodeView> nodes;
  std::vector<SettlingDrain> settling;  // Of Nodes that may be gone.
  std::vector<Pause> pauses;            // Those that stand.
  std::optional<Hold> unreadable;       // The Pauses cannot be read.
  // By group_of(). Only for a view that leaves some nodes out.
  std::map<std::string, std::size_t> group_sizes;
  // What `nodes` points to where that is not a cache.
  std::vector<std::shared_ptr<const Node>> copies;

  [[nodiscard]] std::optional<Hold> pause_on(const Node& node) const;
  // Why a control-plane node cannot go now: another one is not Ready, or busy. Empty if it can.
  [[nodiscard]] std::string control_plane_problem(const Node& node) const;
};

// For a node that this process has no evacuator for.
DrainState stored_drain_state(const Node& node);

// "label=value" by the first of the labels that the node or its Machine has, or else the Machine's own group.
std::string group_of(const Node& node, const std::vector<std::string>& labels, const MachineFacts& machine = {});

inline std::string_view zone_of(const Node& node) {
  return node.labels.find("topology.kubernetes.io/zone").value_or("");
}

// How many drains that can wait may run at a time. The defaults are in the option table.
struct Limits {
  Share max_in_group;
  std::vector<std::string> group_labels;  // The first that a node has names its group.
  std::optional<std::size_t> max_in_cluster;
  bool is_stated = false;  // A person has given max_in_group, so no Maintenance or command can raise it.
};

}  // namespace lifeboat
