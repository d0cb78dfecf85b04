#pragma once

#include "core/model/pod_rule.hpp"
#include "runtime/json.hpp"

// The DrainRule resource, which docs/workloads.md describes.
namespace lifeboat::store {

struct DrainRule {
  std::string name;
  std::string resource_version;
  PodRule rule;
  std::string selector_error;
};

DrainRule decode_drain_rule(JsonView object);

}  // namespace lifeboat::store
