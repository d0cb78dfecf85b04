#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "controllers/operator/settings.hpp"
#include "core/model/node.hpp"
#include "core/model/selector.hpp"
#include "runtime/json.hpp"

// The NodeAgent resource, and the DaemonSet that it stands for. docs/chart.md describes both.
namespace lifeboat::node_agents {

constexpr std::string_view owner_label = "lifeboat.sh/node-agent";

struct NodeAgent {
  std::string name;
  std::string uid;
  std::string resource_version;
  std::int64_t generation = 0;
  bool is_deleted = false;
  json::value spec;
  json::value status;

  [[nodiscard]] std::string daemon_set_name() const { return name + "-agent"; }
  [[nodiscard]] bool deploys_nothing() const;
  // A node should have an agent if it meets all the terms of any of these.
  [[nodiscard]] std::vector<std::vector<Requirement>> placement() const;
};

NodeAgent decode_node_agent(JsonView object);

struct Defaults {
  std::string namespace_name;
  // The controller's own, so that pointing it away from the real cloud points its agents away too.
  std::string metadata_url;
  std::string aws_endpoint;
};

// For server-side apply.
json::value daemon_set_for(const NodeAgent& agent, const Settings& settings, const Defaults& defaults);

}  // namespace lifeboat::node_agents
