#pragma once

#include "core/model/settling.hpp"
#include "core/pods/workload.hpp"

// Whether a workload that a drain has moved serves again.
namespace lifeboat {

// What has to be Ready again after the pod has moved: its gang, or else its workload. A Job is there to finish.
std::optional<WorkloadId> settling_id_of(const Pod& pod);

// Adds the workloads of pods that are to go.
void note_moved(Settling& settling, const std::vector<const Pod*>& leaving);

WantedWorkloads wanted_for(const Settling& settling);

// Drops those that have settled, and says what is with the others.
Settling follow_settling(Settling settling, const WorkloadViews& views, RequeueClock& clock);

}  // namespace lifeboat
