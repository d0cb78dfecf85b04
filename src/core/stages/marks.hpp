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

// For a Node whose annotations have no room: `wanted`, with the annotations as they are stored, and with a label in
// place of the record that would list the cordon.
Node without_new_annotations(const Node& stored, Node wanted);
// Turns that label back into a record.
void adopt_labelled_cordon(Node& node);

// While a node waits for its turn, pods that land on it would have to move twice. The taint that says so needs no
// record: it follows from the notices, and nobody else has its key.
void mark_if_waiting(Node& node, bool may_add, RequeueClock& clock);

// The same for a node that is in a command's line, and has no notice yet. The command can be killed, so its taint has
// a time, and any evacuator takes it off once it has not been renewed for this long.
constexpr Duration life_of_commands_taint = 10min;
void mark_as_in_line(Node& node, Time now);
void mark_as_out_of_line(Node& node);
// Has Kubernetes free the pods and volumes of a node whose machine is off, and stop that once it runs again.
void mark_power(Node& node, Power power);

// Undoes the marks and conditions that go beyond `held`. Below a cordon the record goes too, unless it has to stay to
// say that some conditions are ours. It takes no policy, so it starts nothing.
void undo_marks_beyond(Node& node, Action held);

// The same for whatever the node's notices still hold, which is what `lifeboat restore` does. The pods'
// annotations must have been taken back.
void undo_unheld_marks(Node& node);

}  // namespace lifeboat
