#pragma once

#include <string>
#include <vector>

#include "core/pods/replacement.hpp"
#include "core/pods/replicas.hpp"
#include "kube/client.hpp"
#include "runtime/json.hpp"

// The objects around a pod that say whether it can be replaced first.
namespace lifeboat::store {

Deployment decode_deployment(JsonView object);
Service decode_service(JsonView object);
JobLimits decode_job_limits(JsonView object);
// Whether only one node at a time can mount a PersistentVolumeClaim.
bool is_exclusive_claim(JsonView object);

// As the labelSelector of a query.
std::string encode_selector(const std::vector<Requirement>& selector);

// Reads a workload, for how many pods it wants, and then its pods. Without the right to the first, it does the second.
Task<Replicas> count_replicas(kube::Client& client, WorkloadId id, Time drain_began);

}  // namespace lifeboat::store
