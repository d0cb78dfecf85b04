#pragma once

#include <functional>

#include "clouds/aws/client.hpp"
#include "core/repair/outages.hpp"
#include "engine/evacuations.hpp"
#include "providers/base/scope.hpp"

namespace lifeboat::providers {

// What all that deals with machines shares.
struct Services {
  Loop& loop;
  kube::Client& client;          // For Nodes, and Lifeboat's own resources.
  kube::Client& machine_client;  // For Machines, which need not be in the same cluster.
  aws::Client* aws;              // Null if there is no region.
  engine::Evacuations& evacuations;
  engine::Reporter& reporter;
  engine::Reporter& machine_reporter;
  engine::Effects& effects;
  const EvacuatorId& self;
  const Scope& scope;
  const std::string& own_namespace;
  std::function<Outages()> outages;
  // A finalizer, hook or episode of release 0.1 names no controller. Whether this one is to take it for its own.
  bool owns_unnamed = true;
  Log log;

  // `owner` is the name that is stored beside it.
  [[nodiscard]] bool owns(const std::string& owner) const { return owner.empty() ? owns_unnamed : owner == self.name; }
  [[nodiscard]] bool owns_hook(const std::string& holder) const {
    return scope.is_remote() ? holder == scope.hook_holder(self.name) : owns(holder);
  }
};

}  // namespace lifeboat::providers
