#pragma once

#include "core/model/constraints.hpp"
#include "engine/watches/namespace_rules.hpp"
#include "kube/discovered_cache.hpp"
#include "store/custom_resources.hpp"

namespace lifeboat::engine {

// The cluster's DrainRules, as the terms store them. A daemon follows them from its start, so that a spot drain has
// them at hand. Without their CRD there are none.
class DrainRuleWatch : NonCopyable, public Listeners<PodRule> {
 public:
  DrainRuleWatch(kube::Client& client, const Log& log, bool may_be_forbidden);

  // Their first list is on its way.
  [[nodiscard]] bool is_loading() const { return is_awaited() && !rules(); }
  [[nodiscard]] bool is_forbidden() const { return rules_.is_forbidden(); }

  [[nodiscard]] bool is_awaited() const { return rules_.is_awaited() || namespaces_.is_awaited(); }
  // By name, once they are known. One that needs the Namespaces is left out while those cannot be read.
  [[nodiscard]] const std::optional<std::vector<PodRule>>& rules() const;
  // For the drains that can wait, while the rules or one of them cannot be read.
  [[nodiscard]] std::optional<Hold> hold() const;
  void rediscover() { rules_.rediscover(); }

 private:
  void note_change();

  mutable std::optional<std::vector<PodRule>> resolved_;
  NamespaceRules namespaces_;
  kube::DiscoveredCache<store::DrainRule> rules_;
  Listeners<store::DrainRule>::Subscription subscription_;
};

}  // namespace lifeboat::engine
