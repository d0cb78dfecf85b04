#include <fmt/core.h>

#include "cli/status/status_view.hpp"

namespace lifeboat::cli {

json::value status_of(const Maintenance& maintenance) { return parse_json(maintenance.status).value_or(nullptr); }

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
  Lines lines = {prose(fmt::format("maintenance/{}: {}, {} of {} done", maintenance.name, phase,
                                   status["done"].integer().value_or(0), count_of(maintenance.nodes_counted, "node")),
                       0, phase == "Halted" ? Style::Red : Style::Bold)};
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
