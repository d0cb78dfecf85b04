#pragma once

#include <optional>
#include <vector>

#include "core/admission/repair_holds.hpp"
#include "core/model/repair_policy.hpp"
#include "core/repair/outages.hpp"

// A Machine that has failed, or whose Node never joins, has no Node to show a condition or to store a repair. It has
// no pods either, so there is only one thing to decide, within the same limits as for any repair.
namespace lifeboat {

struct NodelessMachine {
  std::string key;
  Node pseudo_node;  // With the name that people know it by, its time of creation, and the labels that its Node would
                     // have.
  Ownership owner;
  bool has_failed = false;

  // Its time of creation is cut to the second, and a replacement is made within that.
  [[nodiscard]] Time joined() const { return pseudo_node.created + 999ms; }
};

struct StartupDecision {
  const NodelessMachine* machine = nullptr;
  const RepairPolicy* policy = nullptr;
  Time due;
  std::optional<Hold> hold;

  [[nodiscard]] std::string_view condition() const { return machine->has_failed ? "MachineFailed" : "NodeNeverJoined"; }
  [[nodiscard]] std::string_view phase_name() const;
  [[nodiscard]] bool replaces() const { return !hold && !policy->observes && !machine->owner.is_being_deleted; }
};

// Nothing unless a policy's startupTimeout has run out for it.
std::optional<StartupDecision> judge_startup(const NodelessMachine& machine, const std::vector<RepairPolicy>& policies,
                                             RequeueClock& clock);
RepairRequest request_for(const StartupDecision& decision, const Outages& outages, RequeueClock& clock);

}  // namespace lifeboat
