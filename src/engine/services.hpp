#pragma once

#include "core/model/drain_result.hpp"
#include "core/model/policy.hpp"
#include "engine/effects.hpp"
#include "engine/reporter.hpp"
#include "engine/watches/shared_caches.hpp"

namespace lifeboat::engine {

// What all the evacuations and sources of a process share. Each is made by the wiring, and outlives them.
struct Services {
  Loop& loop;
  kube::Client& client;
  Reporter& reporter;
  Effects& effects;
  kube::Cache<Node>& nodes;
  SharedCaches& caches;
  const EvacuatorPolicy& policy;
  WebhookSender webhook_sender;  // Empty if nobody is to be told.
};

}  // namespace lifeboat::engine
