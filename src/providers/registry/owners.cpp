#include "providers/registry/owners.hpp"

#include <algorithm>
#include <utility>

namespace lifeboat::providers {

Owners::Owners(const Services& services, const Platform* chosen, bool looks_for_others, aws::Client* aws)
    : has_chosen_(chosen != nullptr) {
  if (chosen != nullptr) {
    apis_.emplace_back(services, *chosen, true);
  }
  for (const Platform* platform : {&openshift(), &cluster_api(), &karpenter()}) {
    // OpenShift mirrors its Machines in Cluster API, so the flag also says which of the two to believe.
    if (looks_for_others && (chosen == nullptr || platform == &karpenter())) {
      apis_.emplace_back(services, *platform, false);
    }
  }
  for (MachineApi& api : apis_) {
    subscriptions_.push_back(api.subscribe([this](const Machine* changed) { listeners_.notify(changed); }));
  }
  if (aws != nullptr) {
    ec2_.emplace(*aws);
  }
}

bool Owners::is_settled() const { return std::ranges::all_of(apis_, &MachineApi::is_settled); }

Ownership Owners::of(const Node& node) const {
  std::vector<Ownership> claims;
  for (const MachineApi& api : apis_) {
    std::ranges::move(api.claims_on(node), std::back_inserter(claims));
  }
  // EC2 is under all the others, so it owns only what none of them does.
  if (claims.empty() && !node.names_a_machine && ec2_) {
    claims = ec2_->claims_on(node);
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
  if (ec2_ && name == ec2_->name()) {
    return &*ec2_;
  }
  const auto found = std::ranges::find(apis_, name, &MachineApi::name);
  return found == apis_.end() ? nullptr : &*found;
}

Task<Power> Owners::power_of(Node node, std::string provider_name) {
  Provider* asked = provider(provider_name);
  const Power power = asked != nullptr ? co_await asked->power_of(node) : Power::Unknown;
  // A Cluster API Machine does not show that its instance has been stopped, nor does one that is no longer there.
  const bool may_be_hidden =
      (asked == nullptr || provider_name == cluster_api().name) && node.readiness != Readiness::Ready;
  if (may_be_hidden && power != Power::Off && ec2_ && !ec2_->claims_on(node).empty() &&
      co_await ec2_->power_of(node) == Power::Off) {
    co_return Power::Off;
  }
  co_return power;
}

void Owners::look_again() { std::ranges::for_each(apis_, &MachineApi::look_again); }

}  // namespace lifeboat::providers
