#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "controllers/operator/node_agent.hpp"

// How a NodeAgent's DaemonSet is doing, and the status that says so.
namespace lifeboat::node_agents {

constexpr std::string_view field_manager = "lifeboat";

struct DaemonSet {
  std::string name;
  std::string uid;
  std::string resource_version;
  std::string owner;  // The NodeAgent, by its label.
  std::int64_t generation = 0;
  bool is_owned = false;
  bool is_deleted = false;
  // Someone else has added to the pods' spec, which applying would not take away.
  bool has_foreign_fields = false;
  json::value metadata;
  json::value spec;
  json::value status;

  [[nodiscard]] std::int64_t count(std::string_view field) const {
    return JsonView(status)[field].integer().value_or(0);
  }
  [[nodiscard]] bool is_rolled_out() const;
};

struct AgentPod {
  std::string name;
  std::string resource_version;
  std::string node_name;
  std::optional<Time> unready_since;
  std::string problem;
  bool problem_is_lasting = false;
};

DaemonSet decode_daemon_set(JsonView object);
AgentPod decode_agent_pod(JsonView object);

// How long a deleted DaemonSet's name must stay free. Kubernetes' controller keeps count of the pods that it is making
// by that name, and drops the count only on finding no such DaemonSet. One made sooner inherits it, and gets no pods.
Duration pause_after_deletion(const DaemonSet& deleted, std::int64_t nodes_in_cluster);

// Whether `live` has all that `wanted` has. The server fills in defaults, so it may have more.
bool contains(JsonView live, JsonView wanted);

struct Observation {
  const DaemonSet* daemon_set = nullptr;
  std::vector<const AgentPod*> pods;
  std::int64_t nodes_placed = 0;  // By our own count, for when there is no DaemonSet.
  Time unchanged_since;           // The DaemonSet's status.
  std::string failure;            // Of writing the DaemonSet.
};

// The whole status. Nothing else sets any of it.
json::object status_of(const NodeAgent& agent, const Observation& seen, RequeueClock& clock);

}  // namespace lifeboat::node_agents
