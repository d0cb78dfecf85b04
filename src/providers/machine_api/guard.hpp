#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/base/time.hpp"
#include "core/model/constraints.hpp"
#include "providers/base/services.hpp"
#include "providers/machine_api/machine.hpp"
#include "runtime/non_copyable.hpp"

// A platform has more to say than its machines do: that it is paused, upgrading, or out of budget, and how pods are to
// be drained. Lifeboat never gets round that, and what cannot be read is a hold.
namespace lifeboat::providers {

class Guard : NonCopyable {
 public:
  struct Needs {
    bool repairs = false;
    bool follows_its_machines = false;
    std::function<void()> on_change;
  };

  virtual ~Guard() = default;

  // Its objects are still being listed, and no read has failed.
  [[nodiscard]] virtual bool is_awaited() const = 0;
  virtual void rediscover() = 0;

  // `machine` is null if the node has none, and may be another platform's.
  [[nodiscard]] virtual std::optional<Hold> hold_on_repair(const Node& node, const Machine* machine) const = 0;
  // Adds to `pause` and `unread`.
  virtual void add_facts(const Machine& /*machine*/, MachineFacts& /*facts*/) const {}
  // Returns false if they cannot be known.
  virtual bool add_pod_rules(const Machine& /*machine*/, PodRuleList& /*rules*/) const { return true; }
};

// A NodePool's disruption budget of 0 is how Karpenter's users say that none of its nodes is to be touched.
std::unique_ptr<Guard> make_budget_guard(const Services& services, const Guard::Needs& needs);

// Cluster API's Clusters, which can be paused, and its MachineDrainRules.
std::unique_ptr<Guard> make_cluster_guard(const Services& services, const Guard::Needs& needs);

// While OpenShift upgrades itself, its nodes go down one after another and are meant to.
std::unique_ptr<Guard> make_upgrade_guard(const Services& services, const Guard::Needs& needs);

// Whether a five-field cron schedule, in UTC, has fired within the last `length`. Nothing if it cannot be read.
std::optional<bool> has_fired_within(std::string_view schedule, Duration length, Time now);

}  // namespace lifeboat::providers
