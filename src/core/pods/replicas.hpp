#pragma once

#include <map>

#include "core/model/pod.hpp"
#include "core/model/settling.hpp"

// Whether a workload that a drain has moved serves again. It goes by the pods themselves: a workload's own status can
// still count one that was evicted.
namespace lifeboat {

// None for a pod that nothing would replace, or that is a Job's and is there to finish.
std::optional<WorkloadId> workload_id_of(const Pod& pod);
// "deployment/cart", or "pod/debug" for a pod that nothing owns.
std::string workload_of(const Pod& pod);

// One look at a workload.
struct Replicas {
  bool is_read = false;
  std::int64_t ready = 0;
  std::int64_t unready = 0;
  std::int64_t unready_before = 0;  // Of those, the ones that have been so since before the drain.
  std::optional<std::int64_t> wanted;
  std::string why;  // One is not Ready, or they cannot be read.

  void count(const Pod& pod, Time drain_began);
};

using ReplicaCounts = std::map<WorkloadId, Replicas>;

// Adds the workloads of pods that are to go.
void note_moved(Settling& settling, const std::vector<const Pod*>& leaving);

// Drops those that have settled, by counts taken since the drain finished, and says what is with the others.
Settling follow_settling(Settling settling, const ReplicaCounts& replica_counts, RequeueClock& clock);

}  // namespace lifeboat
