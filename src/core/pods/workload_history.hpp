#pragma once

#include "core/model/drain_history.hpp"
#include "core/pods/attempts.hpp"
#include "core/pods/workload.hpp"

// "0 hurt" has to have been seen. So a drain watches each workload that it moves, for as long as it can do it harm.
namespace lifeboat {

// Adds the workloads of the pods that are to go, and counts those that have been told to stop since.
void note_workloads(WorkloadHistories& histories, const std::vector<const Pod*>& to_go, const RemovalHistory& removals);

// How many Ready pods the workload had when the drain began, be it looked at only after the first eviction.
std::int64_t count_ready_before(const WorkloadView& view, std::int64_t ready_on_node, const std::string& node_name,
                                Time started);

// Adds what the views show, and returns what is still to be watched.
WantedWorkloads observe_workloads(WorkloadHistories& histories, const Surroundings& surroundings, const Node& node,
                                  const Progress& progress, RequeueClock& clock);

// Whether the owner's status shows more Ready pods than the nodes that are going can hold. Its pods are then not read.
bool is_too_large_to_lose(const WorkloadView& view, const Surroundings& surroundings);

HurtPods harms_in(const WorkloadHistories& histories, Time now);

}  // namespace lifeboat
