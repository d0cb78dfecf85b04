#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/report/evacuation.hpp"

// Many evacuations, added up.
namespace lifeboat {

struct Tally {
  std::size_t evacuations = 0;
  std::size_t left_well = 0;
  std::size_t hurt = 0;
  std::size_t unobserved = 0;  // The workloads that were moved, and not watched for an outage.
};

struct WorkloadTally {
  std::size_t pods = 0;
  std::map<std::string, std::size_t> harms;
  std::set<std::string> nodes;
};

struct Tallies {
  Tally all;
  std::map<std::string, Tally> by_cause;  // The kinds of all its causes, with commas between.
  std::map<std::string, Tally> by_group;
  std::map<std::pair<std::string, std::string>, WorkloadTally> by_workload;  // And by namespace, first.
};

std::string kinds_of_causes(const Evacuation& evacuation);
Tallies add_up(const std::vector<Evacuation>& evacuations);
// Returns whether any of that namespace's pods was hurt.
bool keep_only_hurt_in(Evacuation& evacuation, const std::string& namespace_name);

}  // namespace lifeboat
