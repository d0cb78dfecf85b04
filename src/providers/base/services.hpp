#pragma once

#include <functional>

#include "clouds/aws/client.hpp"
#include "core/repair/outages.hpp"
#include "engine/fleet.hpp"

namespace lifeboat::providers {

// Which Machines are this cluster's. One API server can hold those of many.
struct Scope {
  std::string management_kubeconfig;  // Empty if they are here.
  std::string cluster_name;
  std::string namespace_name;

  [[nodiscard]] bool is_remote() const { return !management_kubeconfig.empty(); }
  // What is stored beside a hook. The controllers of many clusters, all with one name, can share a management cluster.
  [[nodiscard]] std::string hook_holder(const std::string& controller) const {
    return is_remote() ? controller + "@" + cluster_name : controller;
  }
};

// What the controllers and the providers share.
struct Services : engine::Services {
  engine::Fleet& fleet;
  // For Machines, which need not be in the same cluster.
  kube::Client& machine_client;
  engine::Reporter& machine_reporter;
  aws::Client* aws;  // Null if there is no region.
  const Scope& scope;
  std::function<Outages()> outages;
  // A finalizer, hook or repair of release 0.1 names no controller. Whether this one is to take it for its own.
  bool owns_unnamed = true;
  Log log;
  const EvacuatorId& self = policy.self;

  // `owner` is the name that is stored beside it.
  [[nodiscard]] bool owns(const std::string& owner) const { return owner.empty() ? owns_unnamed : owner == self.name; }
  [[nodiscard]] bool owns_hook(const std::string& holder) const {
    return scope.is_remote() ? holder == scope.hook_holder(self.name) : owns(holder);
  }
};

}  // namespace lifeboat::providers
