#include "providers/registry/table.hpp"

#include "providers/cluster_api/cluster_api.hpp"
#include "providers/ec2/ec2_provider.hpp"
#include "providers/karpenter/karpenter.hpp"
#include "providers/openshift/openshift.hpp"

namespace lifeboat::providers {

std::vector<const Platform*> platforms() { return {&openshift(), &cluster_api(), &karpenter()}; }

std::vector<std::unique_ptr<Provider>> make_cloud_providers(const Services& services) {
  std::vector<std::unique_ptr<Provider>> made;
  for (const auto make : {make_ec2_provider}) {
    if (auto provider = make(services)) {
      made.push_back(std::move(provider));
    }
  }
  return made;
}

const Platform* find_hooked_platform(std::string_view name) {
  for (const Platform* platform : platforms()) {
    if (platform->name == name && platform->has_hooks()) {
      return platform;
    }
  }
  return nullptr;
}

}  // namespace lifeboat::providers
