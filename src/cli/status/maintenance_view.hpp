#pragma once

#include "cli/text_layout.hpp"
#include "core/maintenance/maintenance.hpp"
#include "runtime/json.hpp"

// How a Maintenance's status is shown, by `status` and by `reboot`.
namespace lifeboat::cli {

json::value status_of(const Maintenance& maintenance);

// "maintenance/kernel: Running, 2 of 5 nodes done", its hold, and the nodes that are under way or have failed.
// `why_still`, if given, is shown in place of Running.
Lines maintenance_lines(const Maintenance& maintenance, std::string_view why_still = "");

}  // namespace lifeboat::cli
