#pragma once

#include <cstdint>
#include <expected>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "cli/options.hpp"

namespace lifeboat::cli {

enum class ExitCode : std::uint8_t { Success = 0, Failure = 1, Usage = 2 };

struct BadArguments {
  std::string message;
  ExitCode code = ExitCode::Failure;
};

// How to stand in for another program.
struct Dialect {
  std::map<std::string_view, std::string_view> defaults;  // By option.
  // What a given value means there, if not what it says.
  std::optional<std::string> (*reread)(const Option&, std::string_view text, bool is_flag) = nullptr;
};

// A flag beats its variable, which beats the default. Flags take one dash or two, and `=value` or a separate value;
// a switch takes only `=value`. Another command's flag is an error, and its variable is ignored.
std::expected<Settings, BadArguments> parse_settings(std::span<const std::string> arguments,
                                                     const Environment& environment, Audience audience = for_all,
                                                     const Dialect& dialect = {});

}  // namespace lifeboat::cli
