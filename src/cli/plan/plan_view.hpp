#pragma once

#include <optional>
#include <vector>

#include "app/command_settings.hpp"
#include "cli/context.hpp"
#include "cli/text_layout.hpp"
#include "core/forecast/forecast.hpp"
#include "core/forecast/risks.hpp"
#include "core/forecast/snapshot.hpp"
#include "runtime/json.hpp"

// How a forecast is shown: as timelines and risks for a person, or as JSON for a script.
namespace lifeboat::cli {

struct PlanReport {
  std::optional<Duration> notice;
  bool is_audit = false;  // Each node was taken alone.
  PoolForecast pool;
  std::vector<Risk> risks;
  std::set<std::string> gaps;  // What cannot be judged for want of a right.
};

// `timelines` are of each node's pods.
Lines plan_lines(const PlanReport& report, app::Format format, bool timelines);
json::value plan_json(const PlanReport& report);

// Reads what a forecast for those nodes needs. Only nodes, pods and budgets are essential: what else may not be listed
// is added to `gaps`, as what therefore cannot be judged.
Task<Result<>> read_snapshot(Context& context, const std::vector<Node>& nodes, ClusterSnapshot& cluster,
                             std::set<std::string>& gaps);

// A forecast knows budgets, but not what a webhook, an admission policy or a role will say. The API server does.
struct Refusal {
  std::string node;
  std::string pod;  // Empty for the cordon.
  std::string why;
};

// Each request is judged alone, as if it were the first.
Task<Result<std::vector<Refusal>>> ask_server(Context& context, const std::vector<Forecast>& forecasts);

Lines refusal_lines(const std::vector<Refusal>& refusals);
json::array refusals_json(const std::vector<Refusal>& refusals);

}  // namespace lifeboat::cli
