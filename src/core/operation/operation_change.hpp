#pragma once

#include "core/model/node.hpp"

// An operation holds its node by a notice, and the two are always stored together.
namespace lifeboat {

struct OperationChange {
  std::string uid;                     // The Maintenance's, or empty for the repair.
  std::optional<Operation> operation;  // Without one, the stored operation is removed.
  std::optional<Notice> notice;        // Without one, the active notice ends.
  std::string_view ending = ending::cancelled;
  std::optional<Notice> fence;  // A step has shown that the machine is off.
};

void apply_change(Node& node, const OperationChange& change, Time now);

// The change that stores a Maintenance's operation, with the notice that follows from it.
OperationChange change_to(const Operation& operation);

const Notice* active_repair_notice(const Node& node);
// Null unless it is active.
const Notice* notice_of(const Node& node, const Operation& operation);

// Tells the node's current step from every other try, in the name and the label of the object that is created for it.
std::string attempt_of(const Node& node);

// With only what keeps the node from being done twice.
Operation as_done(const Operation& operation, Time now);

// A node that a step may have touched stays cordoned.
Operation as_failed(Operation operation, const std::string& why, Time now);

// For `retry`: has each failed or skipped operation run again. Returns the names of their specs.
std::vector<std::string> retry_operations(Node& node, const std::string& reason);
// For `restore` and `cleanup`: drops the node's repair, and counts its Maintenances as skipped. It returns why one has
// to stay, while the machine is being terminated or a step may still be at work on it.
std::string withdraw_operations(Node& node, Time now);

}  // namespace lifeboat
