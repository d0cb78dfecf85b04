#pragma once

#include "core/pods/replicas.hpp"
#include "kube/client.hpp"

namespace lifeboat::store {

// Reads a workload, for how many pods it wants, and then its pods. Without the right to the first, it does the second.
Task<Replicas> count_replicas(kube::Client& client, WorkloadId id, Time drain_began);

}  // namespace lifeboat::store
