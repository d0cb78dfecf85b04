#pragma once

#include "clouds/aws/client.hpp"
#include "engine/evacuations.hpp"

namespace lifeboat::providers {

// What all that deals with machines shares.
struct Services {
  Loop& loop;
  kube::Client& client;          // For Nodes, and Lifeboat's own resources.
  kube::Client& machine_client;  // For Machines, which need not be in the same cluster.
  aws::Client* aws;              // Null if there is no region.
  engine::Evacuations& evacuations;
  engine::Reporter& reporter;
  engine::Effects& effects;
  const EvacuatorId& self;
  // A finalizer, hook or episode of release 0.1 names no controller. Whether this one is to take it for its own.
  bool owns_unnamed = true;
  Log log;

  // `owner` is the name that is stored beside it.
  [[nodiscard]] bool owns(const std::string& owner) const { return owner.empty() ? owns_unnamed : owner == self.name; }
};

}  // namespace lifeboat::providers
