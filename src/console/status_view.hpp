#pragma once

#include <string>
#include <vector>

#include "console/settings.hpp"
#include "console/text_layout.hpp"
#include "core/summary.hpp"
#include "runtime/json.hpp"

namespace lifeboat::console {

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
  const Policy& policy;
};

Lines status_lines(const Overview& overview, Format format, Time now);
json::value status_json(const Overview& overview);

// "in 1m42s", "40s ago" or "none".
Span countdown(std::optional<Time> deadline, Time now);
json::array blockers_json(const std::vector<Blocker>& blockers);

}  // namespace lifeboat::console
