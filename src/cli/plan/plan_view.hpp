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

// Whose pods the plan is about. With no namespace, it is about all.
struct PlanScope {
  std::string namespace_name;
  std::vector<std::string> workloads;  // "deployment/cart". With none, all of the namespace's.

  [[nodiscard]] bool includes(const std::string& space, const std::string& workload) const {
    return (namespace_name.empty() || space == namespace_name) &&
           (workloads.empty() || std::ranges::count(workloads, workload) > 0);
  }
  [[nodiscard]] bool includes(const Pod& pod) const { return includes(pod.namespace_name, workload_of(pod)); }
};

struct PlanReport {
  std::optional<Duration> notice;
  bool is_audit = false;  // Each node was taken alone.
  PoolForecast pool;
  std::vector<Risk> risks;
  HurtPods hurt;
  std::vector<Restart> restarts;
  std::set<std::string> gaps;  // What cannot be judged for want of a right.
};

// `timelines` are of each node's pods.
Lines plan_lines(const PlanReport& report, app::Format format, bool timelines);
json::value plan_json(const PlanReport& report);

// Reads what a forecast for those nodes needs. Only nodes, pods and budgets are essential: what else may not be listed
// is added to `gaps`, as what therefore cannot be judged.
// With a `scope` and no nodes, it chooses those of the scope's pods, and makes do with the rights to that namespace.
Task<Result<>> read_snapshot(Context& context, const PlanScope& scope, std::vector<Node>& nodes,
                             ClusterSnapshot& cluster, std::set<std::string>& gaps);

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
