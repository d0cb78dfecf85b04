#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/drop_in.hpp"
#include "cli/help.hpp"
#include "core/text.hpp"

namespace lifeboat::cli {
namespace {

ExitCode print(const std::string& text) {
  return std::fputs(text.c_str(), stdout) < 0 ? ExitCode::Failure : ExitCode::Success;
}

ExitCode complain(std::string_view message, ExitCode code) {
  const std::string_view hint = code == ExitCode::Usage ? "Run 'lifeboat --help' for usage.\n" : "";
  static_cast<void>(std::fputs(fmt::format("lifeboat: {}\n{}", message, hint).c_str(), stderr));
  return code;
}

bool asks_for_help(const std::string& argument) {
  return argument == "-h" || argument == "--help" || argument == "-help";
}

ExitCode finish(const Result<>& outcome) {
  return outcome ? ExitCode::Success : complain(outcome.error().message, ExitCode::Failure);
}

ExitCode run_in_nths_place(const std::vector<std::string>& arguments) {
  if (std::ranges::any_of(arguments, asks_for_help)) {
    return print(general_help());
  }
  const Environment environment = Environment::of_this_process();
  const auto settings = parse_drop_in_settings(arguments, environment);
  if (!settings) {
    return complain(settings.error().message, settings.error().code);
  }
  if (settings->node_name.empty()) {
    return print(general_help());
  }
  const std::string_view name = settings->nth.queue_mode ? "controller" : "agent";
  return finish(std::ranges::find(commands(), name, &Command::name)->run(*settings, environment));
}

ExitCode run(const std::vector<std::string>& arguments) {
  const std::string name = arguments.empty() ? "" : arguments.front();
  if (name == "help") {
    return print(general_help());
  }
  if (name == "--version" || name == "-version" || name == "version") {
    return print("lifeboat " LIFEBOAT_VERSION "\n");
  }
  if (arguments.empty() || name.starts_with('-')) {
    return run_in_nths_place(arguments);
  }
  if (name == "options") {
    return print(options_page());
  }
  const auto command = std::ranges::find(commands(), name, &Command::name);
  if (command == commands().end()) {
    return complain(fmt::format("unknown command \"{}\"", excerpt(name.substr(0, name.find('=')), 60)),
                    ExitCode::Usage);
  }
  if (std::ranges::any_of(arguments, asks_for_help)) {
    return print(help_for(*command));
  }
  const Environment environment = Environment::of_this_process();
  const auto settings = parse_settings(std::span(arguments).subspan(1), environment, command->audience);
  if (!settings) {
    return complain(settings.error().message, settings.error().code);
  }
  return finish(command->run(*settings, environment));
}

}  // namespace
}  // namespace lifeboat::cli

int main(int argc, char** argv) {
  const std::span<char*> arguments(argv, static_cast<std::size_t>(argc));
  return static_cast<int>(lifeboat::cli::run({arguments.begin() + std::min(argc, 1), arguments.end()}));
}
