#pragma once

#include <set>

#include "core/base/find.hpp"
#include "core/model/operation.hpp"
#include "core/model/settling.hpp"

// An operation is stored on its Node, and a Node can be deleted. So the Maintenance keeps what must outlive it.
namespace lifeboat {

// Of a node that a step may have acted on, or that a person has skipped.
struct NodeRecord {
  std::string name;
  std::string node_uid;
  std::string provider_id;
  std::string owner;  // As MachineFacts has it.
  bool is_control_plane = false;
  std::optional<Time> gone;  // Its Node was found to be deleted.
  Settling settling;         // The workloads that were moved off a node that is replaced.
  Operation operation{.kind = Operation::Kind::Maintenance};

  [[nodiscard]] bool is_replaced() const { return operation.step && operation.step->traits().terminates; }
  [[nodiscard]] bool awaits_replacement() const { return is_replaced() && (gone || operation.awaits_surge()); }
  bool operator==(const NodeRecord&) const = default;
};

struct NodeRecords {
  std::vector<NodeRecord> open;
  // The names of the nodes that are done. A standing Maintenance keeps each only until its condition has passed.
  std::set<std::string> done;
  std::optional<Time> last_done;

  // Whether the node's stored step is known here. Until then it is not taken.
  [[nodiscard]] bool has_step(const std::string& node_name, const StepAttempt& step) const {
    const NodeRecord* record = find_by(open, node_name, &NodeRecord::name);
    return record != nullptr && record->operation.step && record->operation.step->began == step.began;
  }
  bool operator==(const NodeRecords&) const = default;
};

}  // namespace lifeboat
