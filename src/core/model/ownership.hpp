#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/time.hpp"
#include "core/model/hold.hpp"
#include "core/model/node.hpp"
#include "core/model/step.hpp"

// Repair must not know one platform from another. A provider says in these terms what it owns, and what it can do.
namespace lifeboat {

// What a provider says of a machine. `Gone` means that it does not know it, which is no proof that it is off.
enum class Power : std::uint8_t {
  Unknown,
  On,
  Off,
  Stopped,  // Off, and kept to be started again.
  Gone,
};

constexpr bool is_off(Power power) { return power == Power::Off || power == Power::Stopped; }

// A Node condition that means "broken", once it has lasted.
struct BadCondition {
  std::string type;
  std::string status;
  Duration toleration{};
  std::function<bool(std::string_view)> matches_reason;  // Empty for any.
};

// Who can act on a node's machine, and how.
struct Ownership {
  std::string provider;       // Empty unless there is exactly one owner.
  std::string machine;        // For people: "Machine default/worker-1".
  std::string identity;       // Unlike its name, no later machine has the same.
  std::string obstacle;       // Why the machine is to be left alone, if it is.
  std::optional<Hold> guard;  // The platform's own reason to have no repair at all.
  bool is_being_deleted = false;
  bool is_control_plane = false;
  std::string control_plane_problem;  // With another of the control plane's machines.
  std::vector<StepKind> steps;        // Those that it can take. Whether it should is for the check just before.
  std::span<const BadCondition> default_conditions;

  [[nodiscard]] bool can_take(StepKind step) const { return std::ranges::count(steps, step) > 0; }
};

// What the owner of a replaced machine wants, and has.
struct GroupSize {
  std::string owner;                  // For people: "MachineSet default/workers".
  std::optional<std::size_t> wanted;  // Unset if the owner cannot be read.
  std::size_t present = 0;            // Machines that have a Node. A new one counts only once that is Ready.
  std::size_t joined = 0;             // The new ones among them.

  void count(const Node* node, Time replaced_at, std::size_t weight = 1);
  bool operator==(const GroupSize&) const = default;
};

// Ready alone, and with it those of the EKS node monitoring agent.
std::span<const BadCondition> kubelet_conditions();
std::span<const BadCondition> eks_conditions();

}  // namespace lifeboat
