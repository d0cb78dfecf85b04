#include "core/report/tally.hpp"

#include <algorithm>

namespace lifeboat {

std::string kinds_of_causes(const Evacuation& evacuation) {
  std::vector<std::string> kinds;
  for (const EvacuationCause& cause : evacuation.causes) {
    if (std::ranges::count(kinds, cause.kind) == 0) {
      kinds.push_back(cause.kind);
    }
  }
  return join(kinds, ",");
}

Tallies add_up(const std::vector<Evacuation>& evacuations) {
  Tallies tallies;
  for (const Evacuation& each : evacuations) {
    for (Tally* tally : {&tallies.all, &tallies.by_cause[kinds_of_causes(each)], &tallies.by_group[each.group]}) {
      ++tally->evacuations;
      tally->left_well += each.count_left_well();
      tally->hurt += each.history.count_hurt();
      tally->unobserved +=
          static_cast<std::size_t>(std::ranges::count_if(each.history.workloads, &WorkloadHistory::is_unobserved));
    }
    for (const auto& [key, pod] : each.history.hurt) {
      WorkloadTally& workload = tallies.by_workload[{key.substr(0, key.find('/')), pod.workload}];
      ++workload.pods;
      workload.nodes.insert(each.node);
      std::ranges::for_each(pod.names_of_harms(), [&](const std::string& harm) { ++workload.harms[harm]; });
    }
  }
  return tallies;
}

bool keep_only_hurt_in(Evacuation& evacuation, const std::string& namespace_name) {
  DrainHistory& history = evacuation.history;
  const std::size_t left_well = evacuation.count_left_well();
  std::erase_if(history.hurt, [&](const auto& entry) { return !entry.first.starts_with(namespace_name + "/"); });
  history.more_hurt = 0;
  std::erase_if(history.workloads,
                [&](const WorkloadHistory& each) { return each.id.namespace_name != namespace_name; });
  // The others must not pass for pods that left well.
  evacuation.pods_left = 0;
  history.pods = left_well + history.hurt.size();
  return !history.hurt.empty();
}

}  // namespace lifeboat
