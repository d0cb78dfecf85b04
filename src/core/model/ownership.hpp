#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/base/time.hpp"
#include "core/model/step.hpp"

// Repair must not know one platform from another. A provider says in these terms what it owns, and what it can do.
namespace lifeboat {

// What a provider says of a machine. `Gone` means that it does not know it, which alone proves less than `Off`.
enum class Power : std::uint8_t { Unknown, On, Off, Gone };

// A Node condition that means "broken", once it has lasted.
struct BadCondition {
  std::string type;
  std::string status;
  Duration toleration{};
};

// Who can act on a node's machine, and how.
struct Ownership {
  std::string provider;  // Empty unless there is exactly one owner.
  std::string machine;   // For people: "Machine default/worker-1".
  std::string obstacle;  // Why the machine is to be left alone, if it is.
  bool refuses_repair = false;
  std::vector<RepairStep> steps;  // Those that it can take. Replace only if something would make a new machine.
  std::span<const BadCondition> default_conditions;

  [[nodiscard]] bool can_take(RepairStep step) const { return std::ranges::count(steps, step) > 0; }
};

// Ready alone, and with it those of the EKS node monitoring agent.
std::span<const BadCondition> kubelet_conditions();
std::span<const BadCondition> eks_conditions();

}  // namespace lifeboat
