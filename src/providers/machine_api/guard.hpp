#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/model/constraints.hpp"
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

  // It is still being read, with no sign of trouble.
  [[nodiscard]] virtual bool is_awaited() const = 0;
  virtual void rediscover() = 0;

  // `machine` is null if the node has none, and may be another platform's.
  [[nodiscard]] virtual std::optional<Hold> hold_on_repair(const Node& node, const Machine* machine) const = 0;
  // Adds to `pause` and `unread`.
  virtual void add_facts(const Machine& /*machine*/, MachineFacts& /*facts*/) const {}
  // Returns false if they cannot be known.
  virtual bool add_pod_rules(const Machine& /*machine*/, std::vector<PodRule>& /*rules*/) const { return true; }
};

}  // namespace lifeboat::providers
