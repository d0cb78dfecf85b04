#pragma once

#include "core/model/drain_result.hpp"
#include "core/model/policy.hpp"
#include "engine/effects.hpp"
#include "engine/reporter.hpp"
#include "engine/watches/shared_caches.hpp"
#include "store/node_patch.hpp"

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

  // Reads a Node from the API server into the cache, for a decision that a lagging watch must not make.
  [[nodiscard]] Task<kube::ApiResult<>> refresh_node(std::string name) const {
    const auto node = co_await client.call(store::get_node(name));
    CO_RETURN_IF_ERROR(node);
    nodes.update_from_response(JsonView(*node));
    co_return {};
  }
};

}  // namespace lifeboat::engine
