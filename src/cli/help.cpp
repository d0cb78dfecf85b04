#include "cli/help.hpp"

#include "cli/options.hpp"
#include "core/text.hpp"

namespace lifeboat::cli {
namespace {

std::string wrapped(std::string_view text) {
  constexpr std::size_t width = 80;
  constexpr std::string_view indent = "     ";
  std::string lines;
  std::string line(indent);
  for (const std::string_view word : split(text, ' ')) {
    if (line.size() + 1 + word.size() > width) {
      lines += line + "\n";
      line = indent;
    }
    line += fmt::format(" {}", word);
  }
  return lines + line + "\n";
}

std::string usage_of(const Option& option) {
  return fmt::format("--{}{}{}", option.name, option.is_switch() ? "" : " ", option.value_name);
}

std::string as_code(std::string_view text) { return text.empty() ? "" : fmt::format("`{}`", text); }

std::string meaning_of(const Option& option) {
  return option.former_name.empty()
             ? std::string(option.help)
             : fmt::format("{} Formerly --{}, which still works.", option.help, option.former_name);
}

std::string describe(const Option& option) {
  std::string text = meaning_of(option);
  if (!option.fallback.empty() && option.fallback != "false") {
    text += fmt::format(" Default: {}.", option.fallback);
  }
  if (const std::string variable = option.variable_name(); !variable.empty()) {
    text += fmt::format(" [{}]", variable);
  }
  return fmt::format("  {}\n{}", usage_of(option), wrapped(text));
}

}  // namespace

std::string general_help() {
  std::string text =
      "Lifeboat gets the pods off a Kubernetes node before the node goes away.\n\nUsage: lifeboat COMMAND "
      "[FLAG...]\n\nCommands:\n";
  for (const Command& command : commands()) {
    text += fmt::format("  {:<12}{}\n", command.name, command.summary);
  }
  return text + R"(  options     Print the reference of all options, as Markdown
  version     Print the version

With no command and a node name set, it stands in for aws-node-termination-handler.
Run 'lifeboat COMMAND --help' for a command's flags.
)";
}

std::string help_for(const Command& command) {
  std::string text = fmt::format("{}.\n\nUsage: lifeboat {} {}\n\n", command.summary, command.name, command.usage);
  text += "A flag beats the variable in brackets. Turn a switch off with --switch=false.\n";
  for (const OptionGroup& group : option_groups()) {
    if ((group.audience & command.audience) == 0) {
      continue;
    }
    text += fmt::format("\n{}:\n", group.title);
    for (const Option& option : group.options) {
      text += describe(option);
    }
  }
  return text;
}

std::string options_page() {
  std::string text = R"(# Options

<!-- Written by `make docs`, from the table in src/cli/options.cpp. -->

A flag beats its environment variable, which beats the default. An empty variable counts as unset. Flags take one dash
or two, and their value as `--flag=value` or `--flag value`; a switch takes a value only as `--switch=false`. Durations
are written like `90s`, `15m`, `1h30m` or `3d`.

A bad value stops Lifeboat at start with exit code 1, and an unknown flag, or another command's, with exit code 2.
)";
  for (const OptionGroup& group : option_groups()) {
    text += fmt::format("\n## {}\n\n| Flag and variable | Default | Meaning |\n|---|---|---|\n", group.title);
    for (const Option& option : group.options) {
      const std::string variable = as_code(option.variable_name());
      text += fmt::format("| `{}`{}{} | {} | {} |\n", usage_of(option), variable.empty() ? "" : "<br>", variable,
                          as_code(option.fallback), meaning_of(option));
    }
  }
  return text;
}

}  // namespace lifeboat::cli
