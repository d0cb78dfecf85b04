#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/model/node.hpp"
#include "core/model/policy.hpp"
#include "core/report/announcements.hpp"

namespace lifeboat {

// Where a node's evacuation stands, as far as the Node itself says.
struct Summary {
  const Notice* cause = nullptr;  // The most pressing notice that stands, if any does.
  std::optional<Time> deadline;
  std::string_view phase;
  PodsLeft pods;
  std::string last_wait;  // What is waited for once the pods are gone.
};

Summary summarize(const Node& node, const Policy& policy);

}  // namespace lifeboat
