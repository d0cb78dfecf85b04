#pragma once

#include <span>
#include <string>
#include <string_view>

#include "app/options.hpp"
#include "core/base/result.hpp"
#include "runtime/exit_code.hpp"
#include "runtime/files.hpp"

// The list of commands, from which dispatch, help and completion all come.
namespace lifeboat::cli {

struct Command {
  std::string_view name;
  app::Audience audience;
  std::string_view usage;
  std::string_view summary;
  Result<ExitCode> (*run)(const app::Settings&, const Environment&);
  std::string_view about;
  std::string_view examples;  // Each is a line that says what it does, and one of its arguments.
  // What is missing from the command line, if anything.
  std::string_view (*misuse)(const app::CommandSettings&) = nullptr;
};

std::span<const Command> commands();
const Command* find_command(std::string_view name);

// Shells and kubectl ask the binary itself what a word could become, so that no script has a list of flags to go stale.
Result<std::string> completion_script(std::string_view shell);

// What the last of the words could become, one to a line, in the form that kubectl asks of its plugins.
std::string complete(std::span<const std::string> words, const Environment& environment);

// `program` is how it was called: "lifeboat" or "kubectl lifeboat".
std::string general_help(std::string_view program);
std::string help_for(const Command& command, std::string_view program);
// docs/options.md.
std::string options_page();

}  // namespace lifeboat::cli
