#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/announcement.hpp"
#include "core/model/node.hpp"
#include "core/pods/pod_plan.hpp"
#include "core/terms/handover.hpp"

// All the words of a node's Events and log lines, in one place. They are made from the difference between two states,
// so that each is said once, and only when it is true.
namespace lifeboat {

// What a stored change to a node's notices and marks amounts to.
std::vector<Announcement> announce_changes(const Node& before, const Node& after);
std::vector<Announcement> announce_progress(const Progress& before, const Progress& after, const Window& window,
                                            std::string_view status);
std::vector<Announcement> announce_unreadable(const Node& node);
Announcement announce_blocked(std::string_view status);
Announcement announce_stalled(Duration timeout, std::string_view status);
Announcement announce_unsettled(const Settling& settling);
Announcement announce_deletion(const Pod& pod, const PodHistory& history, const Window& window);
Announcement announce_detached(const Pod& pod);
Announcement announce_reattached(const Pod& pod, std::string_view why);
Announcement announce_not_replaced(std::string_view pod, std::string_view why);

// "controller a/b is gone". `other` had the node, or was expected to take it.
std::string describe(Handover handover, const EvacuatorId& other);
Announcement announce_takeover(Handover handover, const EvacuatorId& other);
Announcement announce_standing_by(const EvacuatorId& self, const EvacuatorId& other, std::string_view work);
Announcement announce_hold(const Hold& hold);
Announcement announce_repair_hold(const Hold& hold);
Announcement announce_repair_failure(std::string_view error);

// "3 pods left. shop/cart-1, since ...: budget cart allows no disruption". Empty if nothing is known to be left.
std::string describe(const Remaining& remaining);
// "Waiting for 2 volumes to detach: a, b". Empty while there are pods.
std::string describe_awaited(const Remaining& remaining);

}  // namespace lifeboat
