#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/repair/repair_plan.hpp"

// The part of a repair plan that looks at all nodes together: the counts, and the brakes that follow from them.
namespace lifeboat {

struct Finding {
  const RepairPolicy* policy = nullptr;
  Diagnosis diagnosis;
};

// By each policy that selects the node.
std::vector<Finding> examine(const Node& node, const Ownership& owner, const std::vector<RepairPolicy>& policies,
                             Time now);

class RepairCounts {
 public:
  explicit RepairCounts(const std::vector<RepairPolicy>& policies);

  void count(const RepairCandidate& candidate, const std::vector<Finding>& findings);

  // These need all nodes to have been counted.
  [[nodiscard]] std::optional<Hold> hold_on(const RepairPolicy& policy) const;
  [[nodiscard]] std::optional<Hold> hold_on_zone_of(const Node& node) const;

  std::map<std::string, PolicyReport> reports;

 private:
  struct Zone {
    std::size_t nodes = 0;
    std::size_t unhealthy = 0;
  };

  std::map<std::string_view, Zone> zones_;
};

}  // namespace lifeboat
