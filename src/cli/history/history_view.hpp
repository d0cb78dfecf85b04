#pragma once

#include "app/command_settings.hpp"
#include "cli/text_layout.hpp"
#include "core/report/tally.hpp"
#include "runtime/json.hpp"

// How the history is shown: a summary, or with nodes a timeline for each of their evacuations.
namespace lifeboat::cli {

struct HistoryReport {
  std::optional<Duration> since;
  std::vector<std::string> nodes;
  std::string namespace_name;
  bool is_kept = true;                  // The cluster has the CRD.
  std::vector<Evacuation> evacuations;  // Oldest first.
};

Lines history_lines(const HistoryReport& report, app::Format format);
json::value history_json(const HistoryReport& report);

}  // namespace lifeboat::cli
