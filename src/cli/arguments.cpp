#include "cli/arguments.hpp"

#include <map>

#include "core/text.hpp"

namespace lifeboat::cli {
namespace {

using Flags = std::map<std::string_view, std::string>;

std::unexpected<BadArguments> misuse(std::string message) {
  return std::unexpected(BadArguments{.message = std::move(message), .code = ExitCode::Usage});
}

const Option* find_option(std::string_view name, Audience audience) {
  for (const OptionGroup& group : option_groups()) {
    for (const Option& option : group.options) {
      if ((option.name == name || (!name.empty() && option.former_name == name)) && (group.audience & audience) != 0) {
        return &option;
      }
    }
  }
  return nullptr;
}

std::expected<Flags, BadArguments> read_flags(std::span<const std::string> arguments, Audience audience) {
  Flags flags;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    std::string_view argument = arguments[index];
    if (argument == "--" && index + 1 == arguments.size()) {
      break;
    }
    // `--dry-run false` must not pass for a dry run, nor `--cordon-only false` for no drain.
    if (!argument.starts_with('-')) {
      return misuse(fmt::format("unexpected argument \"{}\" (a switch takes its value as --switch=false)",
                                excerpt(argument, 60)));
    }
    argument.remove_prefix(argument.starts_with("--") ? 2 : 1);
    const auto equals = argument.find('=');
    const std::string_view name = argument.substr(0, equals);
    const Option* option = find_option(name, audience);
    if (option == nullptr) {
      return misuse(find_option(name, for_all) == nullptr ? fmt::format("unknown flag --{}", excerpt(name, 60))
                                                          : fmt::format("--{} is for another command", name));
    }
    if (equals != std::string_view::npos) {
      flags[name] = argument.substr(equals + 1);
    } else if (option->is_switch()) {
      flags[name] = "true";
    } else if (index + 1 < arguments.size() && !arguments[index + 1].starts_with("--")) {
      flags[name] = arguments[++index];
    } else {
      return misuse(fmt::format("--{} needs a value", name));
    }
  }
  return flags;
}

struct Given {
  std::string text;
  std::string origin;
};

std::optional<Given> given_as(std::string_view name, const std::string& variable, const Flags& flags,
                              const Environment& environment) {
  if (const auto flag = flags.find(name); flag != flags.end()) {
    return Given{.text = flag->second, .origin = fmt::format("--{}", name)};
  }
  if (const std::string value = environment.get(variable); !trim(value).empty()) {
    return Given{.text = std::string(trim(value)), .origin = fmt::format("{} (--{})", variable, name)};
  }
  return std::nullopt;
}

std::optional<Given> given(const Option& option, const Flags& flags, const Environment& environment) {
  const auto own = given_as(option.name, option.variable_name(), flags, environment);
  return own ? own : given_as(option.former_name, variable_for(option.former_name), flags, environment);
}

}  // namespace

std::expected<Settings, BadArguments> parse_settings(std::span<const std::string> arguments,
                                                     const Environment& environment, Audience audience,
                                                     const Dialect& dialect) {
  const auto flags = read_flags(arguments, audience);
  if (!flags) {
    return std::unexpected(flags.error());
  }
  Settings settings;
  for (const OptionGroup& group : option_groups()) {
    for (const Option& option : group.options) {
      const auto found = (group.audience & audience) != 0 ? given(option, *flags, environment) : std::nullopt;
      const auto other_default = dialect.defaults.find(option.name);
      Given value = found.value_or(Given{
          .text = std::string(other_default == dialect.defaults.end() ? option.fallback : other_default->second)});
      if (dialect.reread != nullptr) {
        value.text = dialect.reread(option, value.text, value.origin.starts_with('-')).value_or(value.text);
      }
      if (const auto applied = option.apply(settings, value.text); !applied) {
        return std::unexpected(BadArguments{.message = fmt::format("{}: {}", value.origin, applied.error().message)});
      }
    }
  }
  return settings;
}

}  // namespace lifeboat::cli
