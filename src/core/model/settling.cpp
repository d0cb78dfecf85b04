#include "core/model/settling.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lifeboat {

std::string describe(const AwaitedWorkload& awaited) {
  return fmt::format("{} has {} of {} Ready{}", awaited.workload, awaited.ready, awaited.needed,
                     awaited.why.empty() ? "" : ": " + awaited.why);
}

std::string describe(const Settling& settling) {
  constexpr std::size_t max_in_full = 3;
  constexpr std::size_t max_by_name = 16;
  std::vector<std::string> parts;
  for (const MovedWorkload& each : settling.workloads) {
    if (parts.size() == max_by_name) {
      parts.push_back(fmt::format("and {} more", settling.workloads.size() - max_by_name));
      break;
    }
    const auto news = std::ranges::find(settling.awaited, each.id.text(), &AwaitedWorkload::workload);
    parts.push_back(news != settling.awaited.end() && parts.size() < max_in_full ? describe(*news) : each.id.text());
  }
  return join(parts, "; ");
}

}  // namespace lifeboat
