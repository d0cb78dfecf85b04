#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/settings.hpp"

namespace lifeboat::cli {

// A set of commands.
using Audience = unsigned;
constexpr Audience for_agent = 1U;
constexpr Audience for_controller = 2U;
constexpr Audience for_cleanup = 4U;
constexpr Audience for_daemons = for_agent | for_controller;
constexpr Audience for_all = ~0U;

// One row of the table from which flags, variables, help and the reference page all come.
struct Option {
  std::string_view name;
  std::string_view value_name;  // Empty for a switch.
  std::string_view fallback;
  Result<> (*apply)(Settings&, std::string_view);
  std::string_view help;
  // Empty for the name in upper case, and "-" for none.
  std::string_view variable;
  // An older name, which counts if the option is not given by its own.
  std::string_view former_name;

  [[nodiscard]] bool is_switch() const { return value_name.empty(); }
  [[nodiscard]] std::string variable_name() const;
};

struct OptionGroup {
  std::string_view title;
  Audience audience;
  std::span<const Option> options;
};

std::span<const OptionGroup> option_groups();
// "DRY_RUN" for "dry-run".
std::string variable_for(std::string_view flag);

}  // namespace lifeboat::cli
