#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "core/model/policy.hpp"
#include "core/report/announcements.hpp"

// What aws-node-termination-handler (NTH) leaves on a node, and what it calls things.
namespace lifeboat::nth {

constexpr std::string_view name = "aws-node-termination-handler";
constexpr std::string_view event_id_label = "aws-node-termination-handler/event-id";
constexpr std::string_view action_label = "aws-node-termination-handler/action";
constexpr std::string_view action_time_label = "aws-node-termination-handler/action-time";
constexpr std::array labels = {event_id_label, action_label, action_time_label};

// "SPOT_ITN", and "SPOT_ITN_MONITOR" or "SQS_MONITOR".
std::string_view kind_of(const Notice& notice);
std::string monitor_of(const Notice& notice);

// Turns the marks that NTH made for maintenance into a notice and a record, so that they are undone as ours are.
void adopt_marks(Node& node, const Policy& policy, Time now);

// Adds the labels by which NTH, should it come back, restores the node after its reboot.
void label_for_reboot(Node& node, Record& record, const Notice& cause);

// One of NTH's Events, and what it counts in actions_total, if anything.
struct Echo {
  Announcement announcement;
  std::string_view action;
};

// What NTH would say along with one of our announcements, which is among them.
std::vector<Echo> echo(const Announcement& announcement, bool drains);

}  // namespace lifeboat::nth
