#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/forecast/forecast.hpp"

// Turns forecasts into what a person can act on: for each workload that would be hurt, the cause and the fix.
namespace lifeboat {

// One way in which a drain would hurt one workload.
struct Risk {
  std::string namespace_name;
  std::string workload;
  std::string kind;
  std::string problem;
  std::string fix;
  std::set<std::string> pods;
  std::set<std::string> nodes;
};

// A gang, or a Job's pod, that would lose its work and start again.
struct Restart {
  std::string namespace_name;
  std::string workload;
  std::size_t times = 0;
};

std::vector<Restart> find_restarts(const std::vector<Forecast>& forecasts, bool each_alone);
// As a drain's history would have them. A risk is broader: it need not come to harm.
HurtPods find_hurt(const std::vector<Forecast>& forecasts, const std::vector<Risk>& risks, bool has_deadline);

// In the order of namespace and workload.
std::vector<Risk> find_risks(const std::vector<Forecast>& forecasts, const ClusterSnapshot& cluster, bool each_alone);

}  // namespace lifeboat
