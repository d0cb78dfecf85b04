#pragma once

#include <span>
#include <string>
#include <string_view>

#include "app/settings.hpp"

// Flags, variables, help, completion and docs/options.md would drift apart if each had its own list. They all come from
// one table.
namespace lifeboat::app {

// A set of commands.
using Audience = unsigned;
constexpr Audience for_agent = 1U;
constexpr Audience for_controller = 2U;
constexpr Audience for_cleanup = 4U;
constexpr Audience for_drain = 8U;
constexpr Audience for_restore = 16U;
constexpr Audience for_status = 32U;
constexpr Audience for_plan = 64U;
constexpr Audience for_pause = 128U;
constexpr Audience for_resume = 256U;
constexpr Audience for_signal_reboot = 512U;
constexpr Audience for_reboot = 1024U;
constexpr Audience for_history = 2048U;
constexpr Audience for_check = 4096U;
constexpr Audience for_retry = 8192U;
constexpr Audience for_fence = 16384U;
constexpr Audience for_named_nodes = for_retry | for_drain | for_restore | for_status | for_plan | for_reboot;
constexpr Audience for_node_arguments = for_named_nodes | for_history | for_fence;
constexpr Audience for_people = for_node_arguments | for_pause | for_resume | for_check;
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
  // A letter or an older name, which counts if the option is not given by its own.
  std::string_view alias;
  bool repeats = false;  // Its values add up, with a line feed between.

  [[nodiscard]] bool is_switch() const { return value_name.empty(); }
  [[nodiscard]] std::string variable_name() const;
};

struct OptionGroup {
  std::string_view title;
  Audience audience;
  std::initializer_list<Option> options;
  Audience unlisted = 0;  // These accept them, but their help is better off without.

  bool is_ambient = false;  // Its variables are the surroundings' own, so a command does not name them.

  [[nodiscard]] bool is_listed_for(Audience commands) const { return (audience & ~unlisted & commands) != 0; }
};

std::span<const OptionGroup> option_groups();
// "DRY_RUN" for "dry-run".
std::string variable_for(std::string_view flag);

}  // namespace lifeboat::app
