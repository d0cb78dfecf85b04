#pragma once

#include <string>

#include "core/model/policy.hpp"
#include "runtime/log.hpp"

// NTH labels a node that it cordons for maintenance, and uncordons it after the reboot. Whichever of the two tools is
// swapped for the other in between, the node must not stay cordoned.
namespace lifeboat::nth {

// Turns the marks that NTH made into a notice and a record, so that they are undone as ours are.
void adopt_marks(Node& node, Time booted, Time now);

// NTH's labels, and no taint where NTH sets none.
MarkStyle mark_style();

// When this machine booted. An empty `uptime_file` means /proc/uptime.
std::optional<Time> boot_time(const std::string& uptime_file, Time now, const Log& log);

}  // namespace lifeboat::nth
