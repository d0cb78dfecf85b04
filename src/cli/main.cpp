#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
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

ExitCode run(const std::vector<std::string>& arguments) {
  if (arguments.empty() || arguments.front() == "help" || asks_for_help(arguments.front())) {
    return print(general_help());
  }
  const std::string& command = arguments.front();
  if (command == "options") {
    return print(options_page());
  }
  if (command != "agent") {
    return complain(fmt::format("unknown command \"{}\"", excerpt(command.substr(0, command.find('=')), 60)),
                    ExitCode::Usage);
  }
  if (std::ranges::any_of(arguments, asks_for_help)) {
    return print(agent_help());
  }
  const Environment environment = Environment::of_this_process();
  const auto settings = parse_settings(std::span(arguments).subspan(1), environment);
  if (!settings) {
    return complain(settings.error().message, settings.error().code);
  }
  const auto ran = run_agent(*settings, environment);
  return ran ? ExitCode::Success : complain(ran.error().message, ExitCode::Failure);
}

}  // namespace
}  // namespace lifeboat::cli

int main(int argc, char** argv) {
  const std::span<char*> arguments(argv, static_cast<std::size_t>(argc));
  return static_cast<int>(lifeboat::cli::run({arguments.begin() + std::min(argc, 1), arguments.end()}));
}
