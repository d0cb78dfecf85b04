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
  std::map<std::string, PolicyReport> reports;  // By policy.
  std::optional<Time> look_again;
};

// Calls admit(), with the rest of the fleet's view added.
using AskAdmission = std::function<Admissions(RepairView)>;

RepairPlan plan_repairs(const std::vector<RepairPolicy>& policies, const std::vector<RepairCandidate>& candidates,
                        const AskAdmission& ask, Time now);

// What is amiss with a policy, for its status.
std::vector<std::string> warnings_for(const RepairPolicy& policy, const PolicyReport& report);

}  // namespace lifeboat
