#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/model/node.hpp"

// A person's commands have none of the evacuator's flags, and must still show the truth. So this takes the Node alone,
// and reads only data from it.
namespace lifeboat {

struct Summary {
  const Notice* cause = nullptr;  // The most pressing notice that stands, if any does.
  std::optional<Deadline> deadline;
  std::string_view phase;
  std::optional<Stage> stage;
  std::optional<Hold> hold;
  Remaining remaining;
  // For people. What is waited for, other than pods, or whatever an evacuator of release 0.1 says.
  std::string note;
};

Summary summarize(const Node& node, Time now);

}  // namespace lifeboat
