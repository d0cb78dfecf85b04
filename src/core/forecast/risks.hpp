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

// In the order of namespace and workload.
std::vector<Risk> find_risks(const std::vector<Forecast>& forecasts, const ClusterSnapshot& cluster, bool each_alone);

}  // namespace lifeboat
