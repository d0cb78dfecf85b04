#include "providers/registry/owners.hpp"

#include <algorithm>
#include <utility>

#include "clouds/aws/ec2.hpp"
#include "providers/registry/table.hpp"

namespace lifeboat::providers {

Owners::Owners(const Services& services, const Platform* chosen, bool looks_for_others)
    : has_chosen_(chosen != nullptr), clouds_(make_cloud_providers(services)) {
  if (chosen != nullptr) {
    apis_.emplace_back(services, *chosen, true);
  }
  for (const Platform* platform : platforms()) {
    // OpenShift mirrors its Machines in Cluster API, so the flag also says which of the two to believe.
    if (looks_for_others && (chosen == nullptr || platform->set_hook == nullptr)) {
      apis_.emplace_back(services, *platform, false);
    }
  }
  for (MachineApi& api : apis_) {
    subscriptions_.push_back(api.subscribe([this](const Machine* changed) { listeners_.notify(changed); }));
  }
}

bool Owners::is_settled() const { return std::ranges::all_of(apis_, &MachineApi::is_settled); }

Ownership Owners::of(const Node& node) const {
  std::vector<Ownership> claims;
  for (const MachineApi& api : apis_) {
    std::ranges::move(api.claims_on(node), std::back_inserter(claims));
  }
  for (const auto& cloud : clouds_) {
    if (claims.empty() && !node.names_a_machine) {
      claims = cloud->claims_on(node);
    }
  }
  if (claims.size() == 1) {
    return std::move(claims.front());
  }
  Ownership nobody{.obstacle = "it has no owner: no Machine or NodeClaim names it, and it is not an EC2 instance",
                   .default_conditions = kubelet_conditions()};
  if (!claims.empty()) {
    nobody.obstacle = fmt::format("it has two owners, {} and {}", claims[0].machine, claims[1].machine);
  } else if (node.names_a_machine) {
    nobody.obstacle = "it has no owner: it is marked as a Machine's or Karpenter's, but none that can be read names it";
  } else if (!aws::instance_of(node.provider_id).empty()) {
    nobody.obstacle =
        "it has no owner: no Machine or NodeClaim names it, and EC2 cannot be called without --aws-region";
  }
  return nobody;
}

Provider* Owners::provider(std::string_view name) {
  if (const auto cloud = std::ranges::find(clouds_, name, &Provider::name); cloud != clouds_.end()) {
    return cloud->get();
  }
  const auto found = std::ranges::find(apis_, name, &MachineApi::name);
  return found == apis_.end() ? nullptr : &*found;
}

Task<Power> Owners::power_of(Node node, std::string provider_name) {
  Provider* asked = provider(provider_name);
  const Power power = asked != nullptr ? co_await asked->power_of(node) : Power::Unknown;
  // Some platforms' Machines do not show that their instance has been stopped, nor does one that is no longer there.
  const auto api = std::ranges::find(apis_, provider_name, &MachineApi::name);
  const bool may_be_hidden = asked == nullptr || (api != apis_.end() && api->platform().hides_power);
  for (const auto& cloud : clouds_) {
    if (may_be_hidden && node.readiness != Readiness::Ready && power != Power::Off && !cloud->claims_on(node).empty() &&
        co_await cloud->power_of(node) == Power::Off) {
      co_return Power::Off;
    }
  }
  co_return power;
}

void Owners::look_again() { std::ranges::for_each(apis_, &MachineApi::look_again); }

}  // namespace lifeboat::providers
