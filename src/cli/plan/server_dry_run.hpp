#pragma once

#include "cli/context.hpp"
#include "core/forecast/forecast.hpp"

// A forecast knows budgets, but not what a webhook, an admission policy or a role will say. The API server does.
namespace lifeboat::cli {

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
