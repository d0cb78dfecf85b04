#pragma once

#include <string>
#include <vector>

#include "app/command_settings.hpp"
#include "cli/text_layout.hpp"
#include "core/maintenance/maintenance.hpp"
#include "core/model/constraints.hpp"
#include "core/report/summary.hpp"
#include "runtime/json.hpp"

// How `lifeboat status` shows what is stored on the Nodes, for a person or for a script.
namespace lifeboat::cli {

struct HeldRepair {
  std::string node;
  std::string policy;
  std::string condition;
  std::string reason;
  std::string message;
};

struct Overview {
  std::vector<const Node*> nodes;  // Each has something to show.
  std::vector<HeldRepair> repairs;
  std::vector<Pause> pauses;              // Those that stand.
  std::vector<Maintenance> maintenances;  // Those that are not complete.
  bool lacks_controller = false;  // None leads, so what the Maintenances and the queued drains last said stands still.
};

Lines status_lines(const Overview& overview, app::Format format, Time now);
json::value status_json(const Overview& overview, Time now);

// "in 1m42s", "40s ago" or "none".
Span countdown(std::optional<Time> deadline, Time now);
json::array blockers_json(const std::vector<Blocker>& blockers);

// How a Maintenance's status is shown, by `status` and by `reboot`.
json::value status_of(const Maintenance& maintenance);
// What is amiss with it, beyond its hold.
std::vector<std::string> warnings_in(JsonView status);

// "maintenance/kernel: Running, 2 of 5 nodes done", its hold, and the nodes that are under way or have failed.
// `why_still`, if given, is shown in place of Running.
Lines maintenance_lines(const Maintenance& maintenance, std::string_view why_still = "");

}  // namespace lifeboat::cli
