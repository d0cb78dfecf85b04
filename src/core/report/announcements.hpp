#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/model/node.hpp"
#include "core/pods/pod_plan.hpp"

namespace lifeboat {

// Something that people should hear of. Each becomes a log line, and an Event if it has a reason.
struct Announcement {
  std::string reason;
  std::string message;
  bool warning = false;

  bool operator==(const Announcement&) const = default;
};

// What a stored change to a node's notices and marks amounts to.
std::vector<Announcement> announce_changes(const Node& before, const Node& after);
std::vector<Announcement> announce_progress(const Progress& before, const Progress& after, const Window& window,
                                            std::string_view status);
std::vector<Announcement> announce_unreadable(const Node& node);
Announcement announce_blocked(std::string_view status);
Announcement announce_deletion(const Pod& pod, const PodHistory& history);
Announcement announce_detached(const Pod& pod);
Announcement announce_reattached(const Pod& pod, std::string_view why);
Announcement announce_not_replaced(std::string_view pod, std::string_view why);

// "3 pods left. shop/cart-1 since ...: budget cart allows no disruption", within a bounded length.
std::string describe_pods_left(const PodPlan& plan);

// What a message that ends in that text says.
struct PodsLeft {
  std::optional<std::size_t> count;
  std::vector<Blocker> blockers;
  std::size_t unnamed_blockers = 0;
};
PodsLeft read_pods_left(std::string_view message);

}  // namespace lifeboat
