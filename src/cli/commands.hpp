#pragma once

#include <span>
#include <string_view>

#include "cli/options.hpp"

namespace lifeboat::cli {

struct Command {
  std::string_view name;
  Audience audience;
  std::string_view usage;
  std::string_view summary;
  // A daemon runs until SIGTERM or SIGINT, and can fail only to start.
  Result<> (*run)(const Settings&, const Environment&);
};

std::span<const Command> commands();

}  // namespace lifeboat::cli
