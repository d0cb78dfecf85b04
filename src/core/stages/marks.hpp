#pragma once

#include "core/model/node.hpp"
#include "core/model/ownership.hpp"

// People cordon and taint nodes too, and restoring must leave what they did. So each mark that Lifeboat adds is listed
// in the record, in the same patch, and only what is listed is ever taken off.
namespace lifeboat {

// Whether the node was marked for a notice that can no longer be read, and so may still stand.
bool is_marked_for_unreadable_notice(const Node& node);

// These need a record. They do nothing if the node has the mark already.
void add_cordon(Node& node);
void add_taint(Node& node, Taint taint);
void add_out_of_service_taint(Node& node);
void exclude_from_load_balancers(Node& node);
// An autoscaler would remove the emptied node in the middle of its step.
void keep_autoscalers_off(Node& node);

// For a Node whose annotations have no room: `wanted`, with the annotations as they are stored, and with a label in
// place of the record that would list the cordon.
Node without_new_annotations(const Node& stored, Node wanted);
// Turns that label back into a record.
void adopt_labelled_cordon(Node& node);

// While a node waits for its turn, pods that land on it would have to move twice. The taint that says so needs no
// record: it follows from the notices, and nobody else has its key.
void mark_if_waiting(Node& node, bool may_add);

// Returns whether the pods' annotation leave-by is to be removed. The record has to outlast those annotations, or a
// crash would leave them for good.
bool plan_leave_by_removal(Node& node, Action held, bool is_removed);
// Has Kubernetes free the pods and volumes of a node whose machine is off, and stop that once it runs again.
void mark_power(Node& node, Power power);

// Undoes the marks and conditions that go beyond `held`. Below a cordon the record goes too, unless it has to stay to
// say that some conditions are ours. It takes no policy, so it starts nothing.
void undo_marks_beyond(Node& node, Action held);

// Undoes what goes beyond the node's active notices, as `lifeboat restore` does. The pods' annotation leave-by must
// have been removed. With `settling_from`, the record stays for the workloads that are not Ready yet.
void undo_unheld_marks(Node& node, std::optional<Time> settling_from = std::nullopt);

}  // namespace lifeboat
