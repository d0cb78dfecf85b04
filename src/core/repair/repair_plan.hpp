#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/admission/admission.hpp"
#include "core/repair/decision.hpp"
#include "core/repair/startup.hpp"

// All of repair, as a pure function: holds every node against every policy, asks admission about those that are due,
// and says what is to become of each.
namespace lifeboat {

struct PolicyReport {
  std::size_t nodes = 0;
  std::size_t unhealthy = 0;
  std::size_t repairing = 0;
  bool can_act_on_a_node = false;
  std::set<std::string> overlaps;
  std::optional<Hold> hold;  // On the whole policy.
};

struct RepairPlan {
  std::vector<RepairDecision> nodes;
  std::vector<StartupDecision> startups;
  std::size_t control_planes = 0;
  std::map<std::string, PolicyReport> reports;  // By policy.
  std::optional<Time> requeue_time;
};

// Calls admit(), with the rest of the fleet's view added.
using AskAdmission = std::function<Admissions(RepairView)>;

// The plan points into it. Its policies either all observe, or none does, so that the one kind cannot hold up the
// other.
struct RepairSnapshot {
  std::vector<RepairPolicy> policies;
  std::vector<RepairCandidate> candidates;
  std::vector<NodelessMachine> nodeless;
  Outages outages;
  std::optional<Hold> unreadable;  // As in RepairView.
};

RepairPlan plan_repairs(const RepairSnapshot& subject, const AskAdmission& ask, Time now);

// What is amiss with a policy, for its status.
std::vector<std::string> warnings_for(const RepairPolicy& policy, const PolicyReport& report);

}  // namespace lifeboat
