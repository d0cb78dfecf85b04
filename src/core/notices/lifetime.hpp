#pragma once

#include "core/model/node.hpp"
#include "core/model/notice.hpp"

// Many sources never say that an event is over: the machine simply comes back, or never leaves. A node must not stay
// cordoned for good because of that, nor take pods again while it is still doomed.
namespace lifeboat {

// A node that is still Ready this long after it should have gone is restored.
constexpr Duration survival_time = 10min;

// Ends the notice if it has expired, or if the node has rebooted or outlived it.
void end_if_over(Notice& notice, const Node& node, const Cause& cause, RequeueClock& clock);

// An ended notice is kept for a while, so that its event cannot start a second drain.
void drop_long_ended_notices(Node& node, RequeueClock& clock);

// A pause stops a drain's clock as well as its evictions, or its pods would be deleted the moment that it was lifted.
// The notice stores that, so that every evacuator sees the same.
// Whether no cloud will take the machine away on its own.
bool can_be_paused(const Notice& notice);

void pause(Notice& notice, const Hold& why, Time now);
// Gives the notice back the time that it had left.
void resume(Notice& notice, const Node& node, Time now);

}  // namespace lifeboat
