#pragma once

#include <expected>
#include <span>
#include <string>

#include "app/arguments.hpp"

namespace lifeboat::app {

// For `lifeboat` with no command: every option, on aws-node-termination-handler's defaults.
std::expected<Settings, BadArguments> parse_drop_in_settings(std::span<const std::string> arguments,
                                                             const Environment& environment);

}  // namespace lifeboat::app
