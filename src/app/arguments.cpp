#include "app/arguments.hpp"

#include "app/setters.hpp"
#include "core/base/find.hpp"
#include "core/base/text.hpp"

namespace lifeboat::app {
namespace {

// As kubectl takes one: "deployment/cart", "deploy/cart" or "deployments.apps/cart". Returns whether it is one.
bool add_workload(Settings& settings, std::string_view argument) {
  const std::size_t slash = argument.find('/');
  std::string kind = to_lower(argument.substr(0, std::min(slash, argument.find('.'))));
  static const std::map<std::string, std::string> short_names = {
      {"deploy", "deployment"}, {"sts", "statefulset"}, {"rs", "replicaset"}, {"po", "pod"}, {"no", "node"}};
  kind = value_at(short_names, kind, kind.ends_with('s') ? kind.substr(0, kind.size() - 1) : kind);
  const bool is_workload = slash != std::string_view::npos && kind != "node" && !kind.empty();
  if (is_workload) {
    settings.command.workloads.push_back(kind + to_lower(argument.substr(slash)));
  }
  return is_workload;
}

using Flags = std::map<std::string_view, std::string>;

std::unexpected<BadArguments> misuse(std::string message) {
  return std::unexpected(BadArguments{.message = std::move(message), .code = ExitCode::Usage});
}

const Option* find_option(std::string_view name, Audience audience) {
  for (const OptionGroup& group : option_groups()) {
    for (const Option& option : group.options) {
      if ((option.name == name || (!name.empty() && option.alias == name)) && (group.audience & audience) != 0) {
        return &option;
      }
    }
  }
  return nullptr;
}

struct Flag {
  std::string_view name;
  std::optional<std::string_view> value;
  const Option* option = nullptr;
};

Flag read_flag(std::string_view argument, Audience audience) {
  const bool has_one_dash = !argument.starts_with("--");
  argument.remove_prefix(has_one_dash ? 1 : 2);
  const auto equals = argument.find('=');
  Flag flag{.name = argument.substr(0, equals)};
  flag.value = equals == std::string_view::npos ? std::nullopt : std::optional(argument.substr(equals + 1));
  flag.option = find_option(flag.name, audience);
  // As kubectl reads -ojson.
  const Option* by_letter = has_one_dash ? find_option(argument.substr(0, 1), audience) : nullptr;
  if (find_option(flag.name, for_all) == nullptr && by_letter != nullptr && !by_letter->is_switch()) {
    return {.name = argument.substr(0, 1), .value = argument.substr(1), .option = by_letter};
  }
  return flag;
}

std::string as_typed(std::string_view name) {
  return fmt::format("{}{}", name.size() == 1 ? "-" : "--", excerpt(name, 60));
}

std::string refusal_of(std::string_view name, Audience audience) {
  if (find_option(name, for_all) != nullptr) {
    return as_typed(name) + " is for another command";
  }
  std::vector<std::string_view> known;
  for (const OptionGroup& group : option_groups()) {
    if ((group.audience & audience) != 0) {
      std::ranges::transform(group.options, std::back_inserter(known), &Option::name);
    }
  }
  return "unknown flag " + as_typed(name) + suggestion(name, known, "--");
}

void note_flag(Flags& flags, const Flag& flag, std::string_view value) {
  std::string& text = flags[flag.name];
  text = flag.option->repeats && !text.empty() ? fmt::format("{}\n{}", text, value) : std::string(value);
}

// Go's flags end at the first word that is none, so `-dry-run false` is a dry run.
std::span<const std::string> up_to_first_word(std::span<const std::string> arguments, Settings& settings) {
  const auto end = std::min(find_command_word(arguments).value_or(arguments.size()),
                            static_cast<std::size_t>(std::ranges::find(arguments, "--") - arguments.begin()));
  if (end + (end < arguments.size() && arguments[end] == "--" ? 1 : 0) < arguments.size()) {
    settings.ignored.push_back(fmt::format(
        "argument {} is no flag, so it and all that follow are ignored (a switch takes its value as --switch=false)",
        end + 1));
  }
  return arguments.first(end);
}

Result<> add_operand(Settings& settings, Audience audience, std::string_view argument) {
  if (audience == for_plan && add_workload(settings, argument)) {
    return {};
  }
  return (audience == for_resume ? add_pause : add_node)(settings, argument);
}

std::expected<Flags, BadArguments> read_flags(std::span<const std::string> arguments, Audience audience,
                                              Settings& settings) {
  Flags flags;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const std::string_view argument = arguments[index];
    const bool takes_nodes = (audience & (for_node_arguments | for_resume)) != 0;
    if (argument == "--" && (takes_nodes || index + 1 == arguments.size())) {
      continue;
    }
    if (!argument.starts_with('-')) {
      // `--dry-run false` must not pass for a dry run, nor `--cordon-only false` for no drain.
      if (!takes_nodes || argument == "true" || argument == "false") {
        return misuse(fmt::format("unexpected argument \"{}\" (a switch takes its value as --switch=false)",
                                  excerpt(argument, 60)));
      }
      if (const auto added = add_operand(settings, audience, argument); !added) {
        return misuse(added.error().message);
      }
      continue;
    }
    const Flag flag = read_flag(argument, audience);
    if (flag.option == nullptr) {
      return misuse(refusal_of(flag.name, audience));
    }
    if (flag.value || flag.option->is_switch()) {
      note_flag(flags, flag, flag.value.value_or("true"));
    } else if (index + 1 < arguments.size() && !arguments[index + 1].starts_with("--")) {
      note_flag(flags, flag, arguments[++index]);
    } else {
      return misuse(as_typed(flag.name) + " needs a value");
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
    return Given{.text = flag->second, .origin = as_typed(name)};
  }
  if (const std::string value = environment.get(variable); !trim(value).empty()) {
    return Given{.text = std::string(trim(value)), .origin = fmt::format("{} (--{})", variable, name)};
  }
  return std::nullopt;
}

std::optional<Given> given(const Option& option, const Flags& flags, const Environment& environment) {
  const auto own = given_as(option.name, option.variable_name(), flags, environment);
  return own ? own
             : given_as(option.alias, option.variable == "-" ? "" : variable_for(option.alias), flags, environment);
}

void note_given(Settings& settings, const OptionGroup& group, const Option& option, const Given& value) {
  if (!value.origin.starts_with('-') && !group.is_ambient) {
    settings.variables_taken.push_back(value.origin);
  }
  // The same number is a guess as a default, and a fact when a person states it.
  if (option.name == "node-termination-grace-period") {
    settings.policy.node_termination_grace_is_given = true;
  }
  // A command's notice has only the terms that were typed.
  if (option.name == "settle-timeout") {
    settings.policy.settle_timeout_is_given = true;
  }
  if (bool is_on = false; option.name == "replace-first" && parse_into(is_on, value.text)) {
    settings.policy.rules.replace_first = is_on;
  }
  settings.limits.is_stated = settings.limits.is_stated || option.name == "max-concurrent-drains";
  settings.command.has_group_labels = settings.command.has_group_labels || option.name == "node-group-label";
}

Result<> apply_option(Settings& settings, const OptionGroup& group, const Option& option, std::optional<Given> found,
                      const Dialect& dialect) {
  const std::string_view fallback = value_at(dialect.defaults, option.name, option.fallback);
  if (!found) {
    return option.apply(settings, fallback);
  }
  auto& [text, origin] = *found;
  if (dialect.reread != nullptr) {
    text = dialect.reread(option, text, origin.starts_with('-')).value_or(text);
  }
  const auto applied = option.apply(settings, text);
  if (applied) {
    note_given(settings, group, option, *found);
    return {};
  }
  if (dialect.tolerates == nullptr || !dialect.tolerates(option, text)) {
    return fail_while(origin, applied.error());
  }
  settings.ignored.push_back(fmt::format("{}: {}", origin, applied.error().message));
  return option.apply(settings, fallback);
}

}  // namespace

std::expected<Settings, BadArguments> parse_settings(std::span<const std::string> arguments,
                                                     const Environment& environment, Audience audience,
                                                     const Dialect& dialect) {
  Settings settings;
  const auto flags =
      read_flags(dialect.stops_at_first_word ? up_to_first_word(arguments, settings) : arguments, audience, settings);
  RETURN_IF_ERROR(flags);
  for (const OptionGroup& group : option_groups()) {
    for (const Option& option : group.options) {
      const auto found = (group.audience & audience) != 0 ? given(option, *flags, environment) : std::nullopt;
      if (const auto applied = apply_option(settings, group, option, found, dialect); !applied) {
        // NTH exits with 1 on a bad value, and the daemons follow it.
        return std::unexpected(BadArguments{
            .message = applied.error().message,
            .code = (audience & ~(for_people | for_signal_reboot)) == 0 ? ExitCode::Usage : ExitCode::Failure});
      }
    }
  }
  settings.kubernetes.prefers_pod = (audience & ~for_daemons) == 0;
  return settings;
}

const Option* option_awaiting_value(std::string_view argument, Audience audience) {
  const Flag flag = argument.starts_with('-') ? read_flag(argument, audience) : Flag{};
  return flag.option != nullptr && !flag.value && !flag.option->is_switch() ? flag.option : nullptr;
}

std::optional<std::size_t> find_command_word(std::span<const std::string> arguments) {
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const std::string& argument = arguments[index];
    if (!argument.starts_with('-')) {
      return index;
    }
    const Flag flag = read_flag(argument, for_all);
    // What follows a flag that is not known may be its value, and a secret.
    index += !flag.value && (flag.option == nullptr || !flag.option->is_switch()) ? 1U : 0U;
  }
  return std::nullopt;
}

}  // namespace lifeboat::app
