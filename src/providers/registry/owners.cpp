#include "providers/registry/owners.hpp"

#include <algorithm>

#include "clouds/aws/ec2.hpp"
#include "providers/base/provider.hpp"
#include "providers/machine_api/platform.hpp"

namespace lifeboat::providers {

Owners::Owners(const Services& services, const Setup& setup)
    : services_(services), chosen_(setup.chosen), cloud_(make_ec2_provider(services)) {
  for (const Platform* platform : platforms()) {
    // OpenShift mirrors its Machines in Cluster API, so the flag also says which of the two to believe.
    const bool follows =
        platform == chosen_ || (setup.looks_for_others && (chosen_ == nullptr || !platform->has_hooks()));
    if (follows) {
      MachineApi& api = apis_.emplace_back(services, *platform, platform == chosen_);
      subscriptions_.push_back(api.subscribe(std::bind_front(&Owners::note_change, this, &api)));
    }
    if (auto guard = platform->make_guard(services, {.repairs = setup.repairs,
                                                     .follows_its_machines = follows,
                                                     .on_change = [this] { note_change(nullptr, nullptr); }})) {
      guards_.push_back(std::move(guard));
    }
  }
  if (!apis_.empty()) {
    services.caches.platforms = this;
  }
}

void Owners::note_change(const MachineApi* api, const Machine* changed) {
  if (const Node* node = changed != nullptr ? api->node_of(*changed) : nullptr; changed == nullptr || node != nullptr) {
    services_.fleet.reconsider(node);
  }
  notify(changed);
}

bool Owners::is_awaited() const {
  return std::ranges::any_of(apis_, [](const MachineApi& each) { return each.machines().is_awaited(); }) ||
         std::ranges::any_of(guards_, &Guard::is_awaited);
}

bool Owners::has_synced() const {
  return !is_awaited() &&
         std::ranges::all_of(apis_, [](const MachineApi& each) { return each.machines().has_synced(); });
}

Result<> Owners::health() const {
  const auto found = std::ranges::find_if(apis_, [](const MachineApi& each) { return !each.ambiguity().empty(); });
  return found == apis_.end() || &found->platform() != chosen_ ? Result<>() : fail("{}", found->ambiguity());
}

std::pair<const MachineApi*, const Machine*> Owners::find_machine(const Node& node) const {
  std::pair<const MachineApi*, const Machine*> found;
  std::size_t count = 0;
  for (const MachineApi& api : apis_) {
    for (const Machine* machine : api.machines_of(node)) {
      found = {&api, machine};
      ++count;
    }
  }
  return count == 1 ? found : decltype(found){};
}

MachineFacts Owners::facts_of(const Machine& machine) const {
  MachineFacts facts{.labels = &machine.labels,
                     .group = machine.group,
                     .owner = machine.owner,
                     .is_control_plane = machine.is_control_plane};
  if (machine.is_paused && !machine.is_migrated) {
    facts.pause = Hold{HoldReason::Paused, fmt::format("Machine {} is paused", machine.key())};
  }
  std::ranges::for_each(guards_, [&](const auto& guard) { guard->add_facts(machine, facts); });
  for (const MachineApi& api : apis_) {
    if (!facts.unread && machine.api_version.starts_with(api.platform().group)) {
      facts.unread = hold_if_unreadable(api.machines().read_error());
    }
  }
  return facts;
}

MachineFacts Owners::facts_of(const Node& node) const {
  MachineFacts facts = facts_of_its_machine(node);
  // A repair whose guards cannot be read stands still, and so must its drain.
  for (const auto& guard : guards_) {
    if (!facts.unread && node.has_notice(NoticeKind::Repair)) {
      const auto hold = guard->hold_on_repair(node, machine_of(node));
      facts.unread = hold && hold->reason == HoldReason::MissingPrerequisite ? hold : std::nullopt;
    }
  }
  return facts;
}

MachineFacts Owners::facts_of_its_machine(const Node& node) const {
  if (const auto [api, machine] = find_machine(node); machine != nullptr) {
    MachineFacts facts = facts_of(*machine);
    facts.waits_for_cordoned_peers =
        api->platform().waits_for_cordoned_peers && (machine->is_control_plane || node.is_control_plane());
    // Only our hook keeps the platform from draining a deleted Machine at once.
    const bool can_wait =
        !api->platform().has_hooks() || (&api->platform() == chosen_ && machine->has_our_hook && !machine->skips_drain);
    facts.surge = can_wait ? api->platform().surge : MachineFacts::Surge::None;
    return facts;
  }
  for (const MachineApi& api : apis_) {
    if (node.names_a_machine && &api.platform() == chosen_) {
      return {.unread = hold_if_unreadable(api.machines().read_error())};
    }
  }
  return {};
}

std::optional<PodRuleList> Owners::pod_rules_of(const Node& node) const {
  PodRuleList rules;
  const Machine* machine = machine_of(node);
  const bool are_known = machine != nullptr && std::ranges::all_of(guards_, [&](const auto& guard) {
                           return guard->add_pod_rules(*machine, rules);
                         });
  return are_known ? std::optional(std::move(rules)) : std::nullopt;
}

Ownership Owners::sole_claim_on(const Node& node) const {
  std::vector<Ownership> claims;
  for (const MachineApi& api : apis_) {
    std::ranges::move(api.claims_on(node), std::back_inserter(claims));
  }
  if (cloud_ && claims.empty() && !node.names_a_machine) {
    claims = cloud_->claims_on(node);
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
  for (const Ownership& claim : claims) {
    set_if_empty(nobody.guard, claim.guard);
    nobody.is_control_plane = nobody.is_control_plane || claim.is_control_plane;
  }
  return nobody;
}

void Owners::add_guards(Ownership& owner, const Node& node, const Machine* machine) const {
  for (const auto& guard : guards_) {
    // A paused Cluster shows on its Machines too, and is the better reason.
    if (auto hold = guard->hold_on_repair(node, machine);
        hold && (!owner.guard || hold->reason == HoldReason::Paused)) {
      if (hold->reason == HoldReason::Paused) {
        owner.obstacle = hold->message;
      }
      owner.guard = std::move(hold);
    }
  }
  for (const MachineApi& api : apis_) {
    const bool may_be_its = machine != nullptr ? machine->api_version.starts_with(api.platform().group)
                                               : node.names_a_machine || !api.machines().has_synced();
    if (!owner.guard && may_be_its) {
      owner.guard = hold_if_unreadable(api.machines().read_error());
    }
  }
}

Ownership Owners::of(const Node& node) const {
  Ownership owner = sole_claim_on(node);
  // One of the two Nodes is left over or lies, and the machine may be serving the other.
  for (const Node* other : services_.fleet.nodes_on(machine_key(node.provider_id))) {
    if (other->name != node.name && !owner.provider.empty()) {
      owner.obstacle = fmt::format("node {} names {} too", other->name, owner.machine);
      owner.steps.clear();
    }
  }
  add_guards(owner, node, machine_of(node));
  return owner;
}

std::vector<NodelessMachine> Owners::nodeless() const {
  std::vector<NodelessMachine> found;
  for (const MachineApi& api : apis_) {
    for (const Machine* machine : api.nodeless()) {
      NodelessMachine& each = found.emplace_back(NodelessMachine{
          .key = machine->key(),
          .pseudo_node = {.name = machine->key(), .created = machine->created, .labels = machine->labels},
          .owner = api.claim_of(*machine),
          .has_failed = machine->has_failed});
      add_guards(each.owner, each.pseudo_node, machine);
    }
  }
  return found;
}

Provider* Owners::provider(std::string_view name) {
  return cloud_ && cloud_->name() == name ? cloud_.get() : api(name);
}

Task<Power> Owners::power_of(Node node, std::string provider_name) {
  Provider* asked = provider(provider_name);
  const Power power = asked != nullptr ? co_await asked->power_of(node) : Power::Unknown;
  // Some platforms' Machines do not show that their instance has been stopped, nor does one that is no longer there.
  const MachineApi* machines = api(provider_name);
  const bool may_be_hidden =
      asked == nullptr || (machines != nullptr && (machines->platform().hides_power || power == Power::Gone));
  const bool asks_cloud = cloud_ && may_be_hidden && node.readiness != Readiness::Ready && !is_off(power) &&
                          !cloud_->claims_on(node).empty();
  co_return asks_cloud&& is_off(co_await cloud_->power_of(node)) ? Power::Off : power;
}

Task<Result<GroupSize>> Owners::group_size(NodeRecord replaced) {
  // A control plane's group is below its platform's: controlplane.cluster.x-k8s.io.
  const std::string group = replaced.owner.substr(0, replaced.owner.find('/'));
  Provider* asked = find_pointer(apis_, [&](const MachineApi& each) { return group.ends_with(each.platform().group); });
  asked = replaced.owner.empty() ? cloud_.get() : asked;
  co_return asked != nullptr ? co_await asked->group_size(std::move(replaced)) : GroupSize{};
}

void Owners::rediscover() {
  std::ranges::for_each(apis_, &MachineApi::rediscover);
  std::ranges::for_each(guards_, &Guard::rediscover);
}

}  // namespace lifeboat::providers
