#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/settings.hpp"

namespace lifeboat::cli {

// One row of the table from which flags, variables, help and the reference page all come.
struct Option {
  std::string_view name;
  std::string_view value_name;  // Empty for a switch.
  std::string_view fallback;
  Result<> (*apply)(Settings&, std::string_view);
  std::string_view help;
  // Empty for the name in upper case, and "-" for none.
  std::string_view variable;

  [[nodiscard]] bool is_switch() const { return value_name.empty(); }
  [[nodiscard]] std::string variable_name() const;
};

struct OptionGroup {
  std::string_view title;
  std::span<const Option> options;
};

std::span<const OptionGroup> option_groups();

}  // namespace lifeboat::cli
