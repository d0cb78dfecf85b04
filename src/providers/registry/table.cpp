
#include "core/base/find.hpp"
#include "providers/machine_api/platform.hpp"

namespace lifeboat::providers {

std::vector<const Platform*> platforms() { return {&openshift(), &cluster_api(), &karpenter()}; }

const Platform* find_hooked_platform(std::string_view name) {
  const std::vector<const Platform*> all = platforms();
  const auto* found = find_by(all, name, &Platform::name);
  return found != nullptr && (*found)->has_hooks() ? *found : nullptr;
}

}  // namespace lifeboat::providers
