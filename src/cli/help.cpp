#include "app/options.hpp"
#include "cli/commands.hpp"
#include "cli/text_layout.hpp"
#include "core/base/text.hpp"

namespace lifeboat::cli {
namespace {

std::string wrapped(std::string text, std::size_t indent) {
  Line line = prose(std::move(text), indent);
  line.hang = indent;
  return join(lay_out(line, {.width = 80}), "\n") + "\n";
}

std::string usage_of(const app::Option& option) {
  const std::string letter = option.alias.size() == 1 ? fmt::format("-{}, ", option.alias) : "";
  return fmt::format("{}--{}{}{}", letter, option.name, option.is_switch() ? "" : " ", option.value_name);
}

std::string as_code(std::string_view text) { return text.empty() ? "" : fmt::format("`{}`", text); }

std::string meaning_of(const app::Option& option) {
  return option.alias.size() <= 1 ? std::string(option.help)
                                  : fmt::format("{} Also as --{}.", option.help, option.alias);
}

std::string help_entry(const app::Option& option) {
  std::string text = meaning_of(option);
  if (!option.fallback.empty() && option.fallback != "false") {
    text += fmt::format(" Default: {}.", option.fallback);
  }
  if (const std::string variable = option.variable_name(); !variable.empty()) {
    text += fmt::format(" [{}]", variable);
  }
  return fmt::format("  {}\n{}", usage_of(option), wrapped(text, 6));
}

}  // namespace

std::string general_help(std::string_view program) {
  std::string text = fmt::format(
      "Lifeboat gets the pods off a Kubernetes node before the node goes away.\n\nUsage: {} COMMAND "
      "[FLAG...]\n\nCommands:\n",
      program);
  for (const Command& command : commands()) {
    text += fmt::format("  {:<12}{}\n", command.name, command.summary);
  }
  return text + fmt::format(R"(  completion  Print the completion script for bash, zsh or fish
  options     Print the reference of all options, as Markdown
  version     Print the version

With no command but a node name, it stands in for aws-node-termination-handler.
Run '{} COMMAND --help' for a command's flags, and examples.
)",
                            program);
}

std::string help_for(const Command& command, std::string_view program) {
  std::string text = wrapped(fmt::format("{}. {}", command.summary, command.about), 0);
  text += fmt::format("\nUsage: {} {} {}\n\nExamples:\n", program, command.name, command.usage);
  bool is_comment = true;
  for (const std::string_view line : split(command.examples, '\n')) {
    text += is_comment ? fmt::format("  # {}\n", line) : fmt::format("  {} {} {}\n\n", program, command.name, line);
    is_comment = !is_comment;
  }
  text += "A flag beats the variable in brackets. Turn a switch off with --switch=false.\n";
  const bool has_headings = (command.audience & (app::for_people | app::for_signal_reboot)) == 0;
  text += has_headings ? "" : "\nFlags:\n";
  for (const app::OptionGroup& group : app::option_groups()) {
    if (!group.is_listed_for(command.audience)) {
      continue;
    }
    text += has_headings ? fmt::format("\n{}:\n", group.title) : "";
    for (const app::Option& option : group.options) {
      text += help_entry(option);
    }
  }
  return (command.audience & app::for_people) != 0 ? text + "\nIt also takes kubectl's global flags, such as --as.\n"
                                                   : text;
}

std::string options_page() {
  std::string text = R"(# Options

<!-- Written by `make docs`, from the table in src/app/options.cpp. -->

A flag beats its environment variable, which beats the default. An empty variable counts as unset. Flags take one dash
or two, and their value as `--flag=value` or `--flag value`; a switch takes a value only as `--switch=false`. Durations
are written like `90s`, `15m`, `1h30m` or `3d`.

A bad value stops the agent or the controller at start with exit code 1, and an unknown flag, or another command's, with
exit code 2. [The commands](commands.md#exit-codes) have more codes.
)";
  for (const app::OptionGroup& group : app::option_groups()) {
    std::vector<std::string> names;
    for (const Command& command : commands()) {
      names.resize(names.size() + ((group.audience & command.audience) != 0 ? 1 : 0), as_code(command.name));
    }
    text += fmt::format("\n## {}\n\nFor {}.\n\n| Flag and variable | Default | Meaning |\n|---|---|---|\n", group.title,
                        group.audience == app::for_all ? "every command" : join(names, ", "));
    for (const app::Option& option : group.options) {
      const std::string variable = as_code(option.variable_name());
      text += fmt::format("| `{}`{}{} | {} | {} |\n", usage_of(option), variable.empty() ? "" : "<br>", variable,
                          as_code(option.fallback), meaning_of(option));
    }
  }
  return text;
}

}  // namespace lifeboat::cli
