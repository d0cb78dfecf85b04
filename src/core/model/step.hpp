#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

// A step is something that a provider does to a drained node's machine. All that the planner needs to know of one is in
// its row here, so that a new step cannot fall into another's branch and end a machine.
namespace lifeboat {

enum class RepairStep : std::uint8_t { Reboot, Replace };

struct StepTraits {
  std::string_view name;
  std::string_view under_way;   // The phase in a policy's status, and the verb of its Event.
  std::string_view impossible;  // For an owner that cannot take it. "{}" is the machine.
  bool ends_machine = false;    // There is no way back, and asking twice does no harm.
  bool boots_anew = false;      // It needs a running machine, and shows as a new boot.
};

// In the order of RepairStep.
constexpr auto step_traits = std::to_array<StepTraits>({
    {.name = "Reboot", .under_way = "Rebooting", .impossible = "{} cannot be rebooted", .boots_anew = true},
    {.name = "Replace", .under_way = "Replacing", .impossible = "nothing would re-create {}", .ends_machine = true},
});

constexpr const StepTraits& traits_of(RepairStep step) { return step_traits.at(std::to_underlying(step)); }
constexpr std::string_view name_of(RepairStep step) { return traits_of(step).name; }

constexpr std::optional<RepairStep> parse_repair_step(std::string_view name) {
  const auto* found = std::ranges::find(step_traits, name, &StepTraits::name);
  return found == step_traits.end() ? std::nullopt
                                    : std::optional(static_cast<RepairStep>(found - step_traits.begin()));
}

}  // namespace lifeboat
