#pragma once

#include <optional>

#include "core/model/node.hpp"

// A notice can state its deadline, count it from the drain's start, borrow it from a hook, or lack one altogether. This
// gives one answer, from what is stored alone, so that every process and command gets the same.
namespace lifeboat {

// Instance metadata tells of a scale-in, but not of the hook that may give it hours. That comes through the queue.
bool lacks_its_hook(const Notice& notice);

// Only a known one may cut a grace period or pass a budget. `cause` is what has been settled for the notice, if
// anything.
std::optional<Deadline> deadline_of(const Notice& notice, const Node& node, const Cause* cause, Time now);
// By the node's stored terms.
std::optional<Deadline> stored_deadline_of(const Notice& notice, const Node& node, Time now);
// When the machine may be gone: the deadline, or a guess that is earlier. It orders the work, and destroys nothing.
std::optional<Time> soonest_end_of(const Notice& notice, const Node& node, const Cause* cause, Time now);

// For an evacuator that sends no heartbeats itself: when the hook runs out, once two of its heartbeats are overdue.
// Whoever sent them would have brought the deadline near, but may have stopped.
std::optional<Time> end_of_overdue_hook(const Hook& hook, RequeueClock& clock);

// The time that the notice gives, however unlikely that is.
std::optional<Time> stated_deadline(const Notice& notice, const Node& node);

inline std::optional<Time> time_of(const std::optional<Deadline>& deadline) {
  return deadline ? std::optional(deadline->time) : std::nullopt;
}

// A repair with no drainTimeout, of a node that is not Ready. Only there does such a repair have a deadline.
bool repairs_dead_node(const Notice& notice, const Node& node);

// The latest time that the Node's notices show to have come already, each by its own clock.
Time latest_past_time(const Node& node);

}  // namespace lifeboat
