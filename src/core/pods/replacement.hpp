#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/model/pod.hpp"
#include "core/model/selector.hpp"
#include "core/pods/window.hpp"

// Replace-first: a pod is detached from its ReplicaSet, which starts another, and is evicted once that one serves.
namespace lifeboat {

constexpr Duration replacement_timeout = 5min;
constexpr std::string_view awaiting_replacement = "waiting for its replacement to be Ready";

struct Deployment {
  std::string namespace_name;
  std::string name;
  std::string resource_version;
  std::vector<Requirement> selector;
  std::int64_t replicas = 0;
  Seconds min_ready{};
  bool recreates = false;
  bool forbids_surge = false;
  std::string failure;  // Why it cannot make pods, such as a full quota.
  bool rolling_out = false;
  bool is_deleted = false;
};

// What a Job makes of a pod that is disrupted.
struct JobLimits {
  std::int64_t retries_left = 0;
  bool ignores_disruptions = false;
};

struct Service {
  std::string name;
  Labels selector;
};

// What surrounds the pods of one ReplicaSet.
struct DeploymentView {
  std::string unreadable;                  // Why the rest is missing, if it is.
  const Deployment* deployment = nullptr;  // Null if there is none.
  std::vector<const Pod*> replicas;        // What its selector matches, on any node.
  std::vector<Service> services;           // At least those that select on the hash.
  std::set<std::string> exclusive_claims;  // Those that only one node can mount.
};

// "namespace/replica-set", or empty for a pod that cannot be a Deployment's.
std::string replica_set_key(const Pod& pod);
// The Deployment that the name of the pod's ReplicaSet points to, or empty.
std::string deployment_name_of(const Pod& pod);
// Why a second copy of the pod would be unsafe or useless, or empty.
std::string obstacle_to_replacing(const Pod& pod, const DeploymentView& view);

struct Replacement {
  enum class Move : std::uint8_t { Evict, Wait, Detach, Reattach };

  Move move = Move::Evict;
  std::string why;  // Empty for an eviction that needs no explaining.
  std::int64_t ready_to_keep = 0;
  bool needs_deployment = false;
  std::string needs_node;
};

struct ReplacementInputs {
  const Pod& pod;
  bool annotated = false;
  const DeploymentView* view = nullptr;          // Null while it is unknown.
  const std::map<std::string, bool>& evacuated;  // Of the other nodes, those that are known.
  std::optional<Time> refused_since;             // Its eviction.
};

// What to do with a pod whose turn has come, before its last safe moment.
Replacement judge_replacement(const ReplacementInputs& inputs, const EvictionWindow& window, RequeueClock& clock);

}  // namespace lifeboat
