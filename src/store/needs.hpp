#pragma once

#include "core/fit/needs.hpp"
#include "runtime/json.hpp"

// The parts of pods, Nodes and volumes that the scheduler reads.
namespace lifeboat::store {

// Quantities as the API server writes them: a whole number, and a suffix or an exponent.
Resources decode_resources(JsonView quantities);
json::object encode_resources(const Resources& resources);

// Of the pod's replacement.
PodNeeds decode_needs(JsonView pod);
// What a ResourceQuota has left, by "pods", "requests.cpu", "limits.cpu" and so on.
Resources decode_quota_room(JsonView quota);
VolumeNeeds decode_volume(JsonView volume);

// As a required node affinity.
json::object encode_node_terms(const NodeTerms& terms);

}  // namespace lifeboat::store
