#pragma once

#include <list>
#include <memory>
#include <string>
#include <vector>

#include "core/base/find.hpp"
#include "core/repair/startup.hpp"
#include "engine/watches/shared_caches.hpp"
#include "providers/machine_api/machine_api.hpp"

namespace lifeboat::providers {

// The providers that this controller has, which of them owns a node, and what its platform says of it.
// Its listeners are told of each machine that came, changed or went, and with a null pointer of anything else.
class Owners final : public engine::Platforms, public Listeners<Machine> {
 public:
  struct Setup {
    const Platform* chosen = nullptr;  // By --machine-api.
    bool looks_for_others = false;     // Whichever APIs the cluster has are followed too.
    bool repairs = false;
  };

  Owners(const Services& services, const Setup& setup);
  ~Owners() override { services_.caches.platforms = nullptr; }

  [[nodiscard]] bool is_awaited() const override;
  [[nodiscard]] MachineFacts facts_of(const Node& node) const override;
  [[nodiscard]] std::optional<PodRuleList> pod_rules_of(const Node& node) const override;

  // Until then, a node that seems to have no owner may have one.
  [[nodiscard]] bool has_synced() const;
  // It fails while it cannot tell which Machines are this cluster's.
  [[nodiscard]] Result<> health() const;
  [[nodiscard]] Ownership of(const Node& node) const;
  [[nodiscard]] MachineFacts facts_of(const Machine& machine) const;
  // Null unless it has exactly one.
  [[nodiscard]] const Machine* machine_of(const Node& node) const { return find_machine(node).second; }
  [[nodiscard]] std::vector<NodelessMachine> nodeless() const;

  [[nodiscard]] Provider* provider(std::string_view name);
  [[nodiscard]] MachineApi* api(std::string_view name) { return find_by(apis_, name, &MachineApi::name); }
  [[nodiscard]] std::list<MachineApi>& apis() { return apis_; }
  // By the provider of that name, which may be none.
  Task<Power> power_of(Node node, std::string provider_name);
  Task<Result<GroupSize>> group_size(NodeRecord replaced);

  void rediscover();

 private:
  [[nodiscard]] std::pair<const MachineApi*, const Machine*> find_machine(const Node& node) const;
  [[nodiscard]] Ownership sole_claim_on(const Node& node) const;
  void add_guards(Ownership& owner, const Node& node, const Machine* machine) const;
  [[nodiscard]] MachineFacts facts_of_its_machine(const Node& node) const;
  void note_change(const MachineApi* api, const Machine* changed);

  Services services_;
  const Platform* chosen_;
  std::list<MachineApi> apis_;
  std::list<Listeners<Machine>::Subscription> subscriptions_;
  std::vector<std::unique_ptr<Guard>> guards_;
  // It is under the platforms, and owns only what none of those does. Null if this controller cannot call it.
  std::unique_ptr<Provider> cloud_;
};

}  // namespace lifeboat::providers
