#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/enum_names.hpp"
#include "core/base/time.hpp"

// A step is something that is done to a broken node, or to its machine. All that the planner needs to know of one is in
// its row here, so that a new step cannot fall into another's branch and terminate a machine.
namespace lifeboat {

enum class StepKind : std::uint8_t { Cordon, Drain, Reboot, Replace, Job, Remediation, Fence };

struct StepTraits {
  std::string_view name;
  std::string_view under_way;  // The phase in a policy's status.
  bool is_action = false;      // A policy names an entry of its `actions`, and not the step itself.
  bool only_marks = false;     // The evacuation is all there is to it.
  bool terminates = false;     // There is no way back.
  bool reboots = false;        // It shows as a new boot.
  bool needs_power = false;
  bool is_job = false;  // It is over when its Job has ended.
  bool fences = false;  // Its success shows that the machine is off.
};

// In the order of StepKind.
constexpr auto step_traits = std::to_array<StepTraits>({
    {.name = "Cordon", .under_way = "Cordoned", .only_marks = true},
    {.name = "Drain", .under_way = "Drained", .only_marks = true},
    {.name = "Reboot", .under_way = "Rebooting", .reboots = true, .needs_power = true},
    {.name = "Replace", .under_way = "Replacing", .terminates = true},
    {.name = "Job", .under_way = "RunningJob", .is_action = true, .needs_power = true, .is_job = true},
    {.name = "Remediation", .under_way = "Remediating", .is_action = true},
    {.name = "Fence", .under_way = "Fencing", .is_action = true, .is_job = true, .fences = true},
});

constexpr const StepTraits& traits_of(StepKind step) { return step_traits.at(std::to_underlying(step)); }

constexpr std::string_view name_of(StepKind step) { return traits_of(step).name; }

constexpr auto step_kind_names = names_in(step_traits);

// What an action is made from. A PodTemplate has only a name.
struct TemplateName {
  std::string api_version;
  std::string kind;
  std::string namespace_name;
  std::string name;
};

// One entry of a policy's steps.
struct Step {
  StepKind kind = StepKind::Replace;
  std::string action;  // Empty for a built-in.
  TemplateName source;
  Duration timeout = 10min;
  std::size_t retries = 0;  // Of a Job's pod.

  [[nodiscard]] std::string name() const { return action.empty() ? std::string(name_of(kind)) : action; }
};

}  // namespace lifeboat
