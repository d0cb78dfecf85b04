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
  std::vector<Forecast> forecasts;
  std::vector<Risk> risks;
};

// Without `timelines` it is an audit: the risks alone.
Lines plan_lines(const PlanReport& report, app::Format format, bool timelines);
json::value plan_json(const PlanReport& report);

}  // namespace lifeboat::cli
