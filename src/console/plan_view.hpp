#pragma once

#include <optional>
#include <vector>

#include "console/settings.hpp"
#include "console/text_layout.hpp"
#include "core/risks.hpp"
#include "runtime/json.hpp"

namespace lifeboat::console {

struct Outlook {
  std::optional<Duration> notice;
  std::vector<Forecast> forecasts;
  std::vector<Risk> risks;
};

// Without `timelines` it is an audit: the risks alone.
Lines plan_lines(const Outlook& outlook, Format format, bool timelines);
json::value plan_json(const Outlook& outlook);

}  // namespace lifeboat::console
