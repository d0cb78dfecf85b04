#include "providers/registry/table.hpp"

#include "providers/cluster_api/cluster_api.hpp"
#include "providers/karpenter/karpenter.hpp"
#include "providers/openshift/openshift.hpp"

namespace lifeboat::providers {

std::vector<const Platform*> platforms() { return {&openshift(), &cluster_api(), &karpenter()}; }

const Platform* find_hooked_platform(std::string_view name) {
  for (const Platform* platform : platforms()) {
    if (platform->name == name && platform->has_hooks()) {
      return platform;
    }
  }
  return nullptr;
}

}  // namespace lifeboat::providers
