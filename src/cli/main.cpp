#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include "app/arguments.hpp"
#include "cli/commands.hpp"
#include "core/base/text.hpp"

namespace lifeboat::cli {
namespace {

bool asks_for_help(const std::string& argument) {
  return argument == "-h" || argument == "--help" || argument == "-help";
}

ExitCode print(const std::string& text) {
  return std::fputs(text.c_str(), stdout) < 0 ? ExitCode::Failure : ExitCode::Success;
}

class Invocation {
 public:
  Invocation(std::string_view path, std::vector<std::string> arguments)
      : file_name_(path.substr(path.rfind('/') + 1)),
        program_(file_name_ == "kubectl-lifeboat" ? "kubectl lifeboat" : "lifeboat"),
        arguments_(std::move(arguments)) {}

  ExitCode run() {
    if (file_name_ == "kubectl_complete-lifeboat") {
      return print(complete(arguments_, environment_));
    }
    const std::string name = take_command_word();
    if (name == "__complete") {
      return print(complete(arguments_, environment_));
    }
    if (name == "version" || (name.empty() && (has("--version") || has("-version")))) {
      return print("lifeboat " LIFEBOAT_VERSION "\n");
    }
    if (name == "help") {
      const Command* command = find_command(take_command_word());
      return print(command != nullptr ? help_for(*command, program_) : general_help(program_));
    }
    const Command* command = find_command(name);
    if (std::ranges::any_of(arguments_, asks_for_help) &&
        (command != nullptr || name.empty() || name == "completion")) {
      return print(command != nullptr ? help_for(*command, program_) : general_help(program_));
    }
    if (name == "options") {
      return print(options_page());
    }
    if (name == "completion") {
      const auto script = completion_script(take_command_word());
      return script ? print(*script) : complain(script.error().message, ExitCode::Usage);
    }
    if (name.empty()) {
      return run_in_nths_place();
    }
    return command != nullptr ? run_command(*command) : refuse_command(name);
  }

 private:
  [[nodiscard]] bool has(std::string_view argument) const { return std::ranges::count(arguments_, argument) > 0; }

  std::string take_command_word() {
    const auto position = app::find_command_word(arguments_);
    // In Go's syntax, this is how `--dry-run false` goes wrong, and the flag parser says so.
    if (!position || (*position > 0 && (arguments_[*position] == "true" || arguments_[*position] == "false"))) {
      return "";
    }
    std::string word = std::move(arguments_[*position]);
    arguments_.erase(arguments_.begin() + static_cast<std::ptrdiff_t>(*position));
    return word;
  }

  [[nodiscard]] ExitCode complain(std::string_view message, ExitCode code, std::string_view command = "") const {
    const std::string hint =
        fmt::format("Run '{}{}{} --help' for usage.\n", program_, command.empty() ? "" : " ", command);
    static_cast<void>(std::fputs(
        fmt::format("lifeboat: {}\n{}", without_controls(message), code == ExitCode::Usage ? hint : "").c_str(),
        stderr));
    return code;
  }

  [[nodiscard]] ExitCode finish(const Result<ExitCode>& outcome) const {
    return outcome ? *outcome : complain(outcome.error().message, ExitCode::Failure);
  }

  [[nodiscard]] ExitCode refuse_command(const std::string& name) const {
    std::vector<std::string_view> known = {"completion", "options", "version", "help"};
    std::ranges::transform(commands(), std::back_inserter(known), &Command::name);
    return complain(fmt::format("unknown command \"{}\"{}", excerpt(name.substr(0, name.find('=')), 60),
                                app::suggestion(name == "uncordon" ? "restore" : name, known, "")),
                    ExitCode::Usage);
  }

  [[nodiscard]] ExitCode run_command(const Command& command) const {
    auto settings = app::parse_settings(arguments_, environment_, command.audience);
    if (!settings) {
      return complain(settings.error().message, settings.error().code, command.name);
    }
    app::CommandSettings& console = settings->command;
    console.program = program_;
    if (!console.nodes.empty() && !console.selector.empty()) {
      return complain("give nodes or a selector, and not both", ExitCode::Usage, command.name);
    }
    if (const std::string_view misuse = command.misuse != nullptr ? command.misuse(console) : ""; !misuse.empty()) {
      return complain(misuse, ExitCode::Usage, command.name);
    }
    return finish(command.run(*settings, environment_));
  }

  [[nodiscard]] ExitCode run_in_nths_place() const {
    const auto settings = app::parse_drop_in_settings(arguments_, environment_);
    if (!settings) {
      return complain(settings.error().message, settings.error().code);
    }
    if (settings->node_name.empty() || program_ != "lifeboat") {
      return print(general_help(program_));
    }
    return finish(find_command(settings->nth.queue_mode ? "controller" : "agent")->run(*settings, environment_));
  }

  std::string_view file_name_;
  std::string program_;
  std::vector<std::string> arguments_;
  Environment environment_ = Environment::of_this_process();
};

}  // namespace
}  // namespace lifeboat::cli

int main(int argc, char** argv) {
  const std::span<char*> arguments(argv, static_cast<std::size_t>(argc));
  lifeboat::cli::Invocation invocation(argc > 0 ? arguments.front() : "",
                                       {arguments.begin() + std::min(argc, 1), arguments.end()});
  return static_cast<int>(invocation.run());
}
