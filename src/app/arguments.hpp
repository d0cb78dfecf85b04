#pragma once

#include <expected>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "app/options.hpp"
#include "runtime/exit_code.hpp"

// Turns a command line and the environment into Settings. It is our own parser because Go's single-dash long flags and
// kubectl's short ones must both work.
namespace lifeboat::app {

struct BadArguments {
  std::string message;
  ExitCode code = ExitCode::Failure;
};

// How to stand in for another program.
struct Dialect {
  std::map<std::string_view, std::string_view> defaults;  // By option.
  // What a given value means there, if not what it says.
  std::optional<std::string> (*reread)(const Option&, std::string_view text, bool is_flag) = nullptr;
  // Whether it would start with a value that we cannot use. The default is then taken.
  bool (*tolerates)(const Option&, std::string_view text) = nullptr;
  bool stops_at_first_word = false;  // That is no flag.
};

// A flag beats its variable, which beats the default. Flags take one dash or two, and `=value` or a separate value;
// a switch takes only `=value`. Another command's flag is an error, and its variable is ignored. For a
// person's commands, the other arguments are nodes.
std::expected<Settings, BadArguments> parse_settings(std::span<const std::string> arguments,
                                                     const Environment& environment, Audience audience = for_all,
                                                     const Dialect& dialect = {});

// The option that takes the next argument as its value, if this is such a flag.
const Option* option_awaiting_value(std::string_view argument, Audience audience);
// The first argument that is neither a flag nor a flag's value.
std::optional<std::size_t> find_command_word(std::span<const std::string> arguments);

// ". Did you mean PREFIXname?" for the known name that is nearest to a mistyped one, or nothing if none is near.
std::string suggestion(std::string_view typed, const std::vector<std::string_view>& known, std::string_view prefix);

// For `lifeboat` with no command: every option, on aws-node-termination-handler's defaults.
std::expected<Settings, BadArguments> parse_drop_in_settings(std::span<const std::string> arguments,
                                                             const Environment& environment);

}  // namespace lifeboat::app
