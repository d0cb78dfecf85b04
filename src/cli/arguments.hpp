#pragma once

#include <cstdint>
#include <expected>
#include <span>
#include <string>

#include "cli/options.hpp"

namespace lifeboat::cli {

enum class ExitCode : std::uint8_t { Success = 0, Failure = 1, Usage = 2 };

struct BadArguments {
  std::string message;
  ExitCode code = ExitCode::Failure;
};

// A flag beats its variable, which beats the default. Flags take one dash or two, and `=value` or a separate value;
// a switch takes only `=value`. Another command's flag is an error, and its variable is ignored.
std::expected<Settings, BadArguments> parse_settings(std::span<const std::string> arguments,
                                                     const Environment& environment, Audience audience = for_all);

}  // namespace lifeboat::cli
