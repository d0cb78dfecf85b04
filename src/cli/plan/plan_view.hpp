#pragma once

#include <optional>
#include <vector>

#include "app/command_settings.hpp"
#include "cli/text_layout.hpp"
#include "core/forecast/risks.hpp"
#include "runtime/json.hpp"

// How a forecast is shown: as timelines and risks for a person, or as JSON for a script.
namespace lifeboat::cli {

struct PlanReport {
  std::optional<Duration> notice;
  bool is_audit = false;  // Each node was taken alone.
  PoolForecast outlook;
  std::vector<Risk> risks;
  std::set<std::string> gaps;  // What cannot be judged for want of a right.
};

// `timelines` are of each node's pods.
Lines plan_lines(const PlanReport& report, app::Format format, bool timelines);
json::value plan_json(const PlanReport& report);

}  // namespace lifeboat::cli
