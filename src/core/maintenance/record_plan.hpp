#pragma once

#include <map>

#include "core/admission/cluster_view.hpp"
#include "core/maintenance/maintenance.hpp"
#include "core/model/ownership.hpp"

// Holds a Maintenance's records against the live Nodes, and says what has become of those that are gone.
namespace lifeboat {

// What has been seen of a machine's replacement.
struct ReplacementState {
  GroupSize group;
  std::string error;      // Why the group cannot be counted just now.
  std::string unsettled;  // The workloads from the old node that are not Ready yet.

  bool operator==(const ReplacementState&) const = default;
};

using ReplacementStates = std::map<std::string, ReplacementState>;  // By the old node's name.

// A node that has been begun, and has no Node with its operation on it.
struct GoneNode {
  enum class State : std::uint8_t { Awaited, Replaced, Failed, Skipped };

  std::string name;
  State state = State::Awaited;
  bool is_control_plane = false;
  Time since;
  std::string message;
};

struct RecordPlan {
  NodeRecords records;  // As they should be stored.
  std::vector<GoneNode> gone;
  std::map<std::string, Operation> resumed;   // To be stored on Nodes that have registered again, by name.
  std::map<std::string, std::string> surges;  // By name: why a node still waits for its replacement, or empty.
};

RecordPlan plan_records(const Maintenance& maintenance, const ClusterView& cluster,
                        const ReplacementStates& replacements, RequeueClock& clock);

}  // namespace lifeboat
