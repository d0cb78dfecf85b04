#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <string_view>

#include "providers/machine_api/machine_api.hpp"

namespace lifeboat::providers {

// The providers that this controller has, and which of them owns a node.
class Owners : Pinned {
 public:
  // `chosen` is --machine-api's. With `looks_for_others`, whichever APIs the cluster has are followed too.
  Owners(const Services& services, const Platform* chosen, bool looks_for_others);

  // Until then, a node that seems to have no owner may have one.
  [[nodiscard]] bool is_settled() const;
  [[nodiscard]] Ownership of(const Node& node) const;
  [[nodiscard]] Provider* provider(std::string_view name);
  [[nodiscard]] MachineApi* chosen_api() { return has_chosen_ ? &apis_.front() : nullptr; }
  [[nodiscard]] Listeners<Machine>::Subscription subscribe(Listeners<Machine>::Listener listener) {
    return listeners_.subscribe(std::move(listener));
  }

  // By the provider of that name, which may be none.
  Task<Power> power_of(Node node, std::string provider_name);
  void look_again();

 private:
  bool has_chosen_;
  Listeners<Machine> listeners_;
  std::list<MachineApi> apis_;
  std::list<Listeners<Machine>::Subscription> subscriptions_;
  std::vector<std::unique_ptr<Provider>> clouds_;
};

}  // namespace lifeboat::providers
