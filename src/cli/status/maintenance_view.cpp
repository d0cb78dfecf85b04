#include <fmt/core.h>

#include "cli/status/status_view.hpp"
#include "store/objects.hpp"
#include "store/spec_reader.hpp"

namespace lifeboat::cli {

json::value status_of(const Maintenance& maintenance) { return parse_json(maintenance.status).value_or(nullptr); }

std::vector<std::string> warnings_in(JsonView status) {
  std::vector<std::string> warnings = status["warnings"].texts();
  std::erase(warnings, status["message"].text());
  for (const std::string_view type : {"Stalled", "Overdue"}) {
    if (const JsonView condition = store::condition_in(status["conditions"], type);
        condition["status"].text() == "True") {
      warnings.push_back(condition["message"].text());
    }
  }
  return warnings;
}

Lines maintenance_lines(const Maintenance& maintenance, std::string_view why_still) {
  const json::value document = status_of(maintenance);
  const JsonView status(document);
  if (!status["phase"].exists()) {
    return {
        prose(fmt::format("maintenance/{}: no controller with --enable-maintenance has taken it up", maintenance.name),
              0, Style::Yellow)};
  }
  const std::string phase =
      status["phase"].text() == "Running" && !why_still.empty() ? std::string(why_still) : status["phase"].text();
  std::string progress = fmt::format("{} of {} done", store::count_or_zero(status["done"]),
                                     count_of(store::count_or_zero(status["nodes"]), "node"));
  for (const std::string_view key : {"skipped", "failed", "left"}) {
    if (const std::size_t count = store::count_or_zero(status[key]); count > 0) {
      progress += fmt::format(", {} {}", count, key);
    }
  }
  Lines lines = {prose(fmt::format("maintenance/{}: {}, {}", maintenance.name, phase, progress), 0,
                       phase == "Halted" || phase == "Incomplete" ? Style::Red : Style::Bold)};
  for (const std::string& warning : warnings_in(status)) {
    lines.push_back(prose("Warning: " + warning, 2, Style::Yellow));
  }
  if (status["reason"].exists()) {
    lines.push_back(prose(fmt::format("{}: {}", status["reason"].text(), status["message"].text()), 2));
  }
  for (const std::string_view list : {"underWay", "failedNodes"}) {
    for (const JsonView node : status[list].items()) {
      const std::string message = node["message"].text();
      lines.push_back(prose(fmt::format("node/{}: {}{}", node["name"].text(), node["phase"].text(),
                                        message.empty() ? "" : ": " + message),
                            2));
    }
  }
  return lines;
}

}  // namespace lifeboat::cli
