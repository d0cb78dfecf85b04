#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/admission/repair_holds.hpp"
#include "core/repair/decision.hpp"
#include "core/repair/startup.hpp"

// All of repair, as a pure function: holds every node against every policy, asks admission about those that are due,
// and says what is to become of each.
namespace lifeboat {

struct RepairPlan {
  std::vector<RepairDecision> nodes;
  std::vector<StartupDecision> startups;
  std::size_t control_planes = 0;
  std::map<std::string, PolicyLoad> reports;  // By policy.
};

// The plan points into it. Its policies either all observe, or none does, so that the one kind cannot hold up the
// other.
struct RepairSnapshot {
  std::vector<RepairPolicy> policies;
  std::vector<RepairCandidate> candidates;
  std::vector<NodelessMachine> nodeless;
  Outages outages;
  std::optional<Hold> unreadable;  // The policies cannot be read.
  ClusterView cluster;
};

RepairPlan plan_repairs(const RepairSnapshot& snapshot, RequeueClock& clock);

// What is amiss with a policy, for its status.
std::vector<std::string> warnings_for(const PolicyLoad& report);

}  // namespace lifeboat
