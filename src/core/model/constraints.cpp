#include "core/model/constraints.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lifeboat {

std::string Pause::describe() const {
  return fmt::format("{}until {}{}{}", by.empty() ? "" : "by " + by + " ",
                     until ? format_whole_seconds(*until) : "it is lifted", reason.empty() ? "" : ": " + reason,
                     selector_error.empty() ? "" : " (it covers all nodes, since " + selector_error + ")");
}

std::optional<Hold> hold_by_pause(const std::vector<Pause>& pauses, const LabelSet& labels) {
  const auto found = std::ranges::find_if(pauses, [&](const Pause& each) { return labels.match(each.selector); });
  if (found == pauses.end()) {
    return std::nullopt;
  }
  return Hold{HoldReason::Paused, fmt::format("Pause {}, {}", found->name, found->describe())};
}

}  // namespace lifeboat
