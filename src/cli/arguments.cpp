#include "cli/arguments.hpp"

#include <map>

#include "cli/options.hpp"
#include "core/text.hpp"

namespace lifeboat::cli {
namespace {

using Flags = std::map<const Option*, std::string>;

std::unexpected<BadArguments> misuse(std::string message) {
  return std::unexpected(BadArguments{.message = std::move(message), .code = ExitCode::Usage});
}

const Option* find_option(std::string_view name) {
  for (const OptionGroup& group : option_groups()) {
    for (const Option& option : group.options) {
      if (option.name == name) {
        return &option;
      }
    }
  }
  return nullptr;
}

std::expected<Flags, BadArguments> read_flags(std::span<const std::string> arguments) {
  Flags flags;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    std::string_view argument = arguments[index];
    // `--dry-run false` must not pass for a dry run, nor `--cordon-only false` for no drain.
    if (!argument.starts_with('-')) {
      return misuse(fmt::format("unexpected argument \"{}\" (a switch takes its value as --switch=false)",
                                excerpt(argument, 60)));
    }
    argument.remove_prefix(argument.starts_with("--") ? 2 : 1);
    const auto equals = argument.find('=');
    const std::string_view name = argument.substr(0, equals);
    const Option* option = find_option(name);
    if (option == nullptr) {
      return misuse(fmt::format("unknown flag --{}", excerpt(name, 60)));
    }
    if (equals != std::string_view::npos) {
      flags[option] = argument.substr(equals + 1);
    } else if (option->is_switch()) {
      flags[option] = "true";
    } else if (index + 1 < arguments.size() && !arguments[index + 1].starts_with("--")) {
      flags[option] = arguments[++index];
    } else {
      return misuse(fmt::format("--{} needs a value", name));
    }
  }
  return flags;
}

}  // namespace

std::expected<Settings, BadArguments> parse_settings(std::span<const std::string> arguments,
                                                     const Environment& environment) {
  const auto flags = read_flags(arguments);
  if (!flags) {
    return std::unexpected(flags.error());
  }
  Settings settings;
  for (const OptionGroup& group : option_groups()) {
    for (const Option& option : group.options) {
      std::string origin = fmt::format("--{}", option.name);
      std::string text(option.fallback);
      if (const auto flag = flags->find(&option); flag != flags->end()) {
        text = flag->second;
      } else if (const std::string value = environment.get(option.variable_name()); !trim(value).empty()) {
        text = trim(value);
        origin = fmt::format("{} ({})", option.variable_name(), origin);
      }
      if (const auto applied = option.apply(settings, text); !applied) {
        return std::unexpected(BadArguments{.message = fmt::format("{}: {}", origin, applied.error().message)});
      }
    }
  }
  return settings;
}

}  // namespace lifeboat::cli
