#pragma once

#include <span>
#include <string_view>

#include "app/options.hpp"
#include "runtime/exit_code.hpp"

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

}  // namespace lifeboat::cli
