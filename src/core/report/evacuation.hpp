#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/node.hpp"

// What happened to a node, as it is kept after the Node has gone. docs/history.md describes each field.
namespace lifeboat {

struct EvacuationCause {
  std::string notice;
  std::string kind;
  std::string source;
  std::string description;
  Time seen;
  std::string ended_as;

  bool operator==(const EvacuationCause&) const = default;
};

// The kind of the one cause that another tool's drain has.
constexpr std::string_view external_cause = "External";

namespace node_fate {
constexpr std::string_view deleted = "Deleted";
constexpr std::string_view restored = "Restored";
}  // namespace node_fate

struct Evacuation {
  std::string name;  // Every process that sees the evacuation gives it this name.
  std::string node;
  std::string node_uid;
  std::string group;
  std::string instance;
  std::string drainer;                  // Empty unless it was another tool's drain.
  std::vector<EvacuationCause> causes;  // In the order in which they came.
  DrainHistory history;
  std::optional<Time> deadline;
  std::size_t pods_left = 0;  // When the Node went, or the drain was called off.
  std::string fate;           // Empty while the node is still cordoned.
  std::optional<Time> ended;

  // "Drained", "DeadlineMissed", "Failed", "Unfinished" or "Cordoned".
  [[nodiscard]] std::string_view outcome() const;
  [[nodiscard]] std::size_t count_left_well() const;
  [[nodiscard]] Time latest() const;
  // Whether it has come far enough to be written.
  [[nodiscard]] bool has_result() const;
  bool operator==(const Evacuation&) const = default;
};

// A record of release 0.1 has only its progress.
DrainHistory history_in(const Record& record);
// Adds what the node's repair or Maintenance has done since the history began.
void note_steps(DrainHistory& history, const Node& node);

std::optional<Evacuation> evacuation_under_way(const Node& node);
// Nothing if all of its pods are in the history of a drain of ours.
std::optional<Evacuation> evacuation_of(const Node& node, const ExternalDrain& drain);
// The node's last finished evacuation, if a notice still has its history.
std::optional<Evacuation> evacuation_over(const Node& node, Time now);

// Keeps what `earlier`, which is of the same evacuation, knew and the Node no longer says.
void carry_over(Evacuation& evacuation, const Evacuation& earlier);
// `node` is as it was last seen.
void end_with_node(Evacuation& evacuation, const Node& node, Time now);
void end_as_restored(Evacuation& evacuation, const Node& node, Time now);

}  // namespace lifeboat
