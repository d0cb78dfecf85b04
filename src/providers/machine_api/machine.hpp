#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/drain_state.hpp"
#include "core/model/node.hpp"

// The platforms' machines differ in spelling and agree in substance. These are the decisions about one, whichever it
// is.
namespace lifeboat::providers {

struct DrainHook {
  std::string name;
  std::string owner;
};

// The few fields of a Machine or a NodeClaim that Lifeboat reads.
struct Machine {
  std::string api_version;
  std::string namespace_name;
  std::string name;
  std::string uid;
  std::string resource_version;
  std::string node_name;
  std::string provider_id;
  std::string hook_owner;    // The controller that put our hook there, if that is stored.
  std::string cluster_name;  // Cluster API's.
  std::string group;
  std::string owner;  // What keeps it and its siblings at their number, as owner_key() spells that.
  LabelSet labels;    // With those that it hands on to its Node.
  Time created;
  bool is_deleted = false;
  bool is_paused = false;
  bool is_migrated = false;  // It is paused only because another API has taken over.
  bool is_control_plane = false;
  bool has_failed = false;
  bool is_updating = false;
  bool awaits_remediation = false;  // Its owner has been asked to replace it.
  bool is_recreated = false;
  bool is_off = false;
  bool skips_drain = false;
  bool skips_repair = false;
  bool has_our_hook = false;
  bool hook_is_outdated = false;
  std::vector<DrainHook> other_hooks;
  std::optional<Seconds> drain_timeout;
  std::optional<Time> termination_time;  // Karpenter's.

  [[nodiscard]] std::string cluster_key() const {
    return cluster_name.empty() ? "" : namespace_name + "/" + cluster_name;
  }
  [[nodiscard]] std::string key() const { return namespace_name.empty() ? name : namespace_name + "/" + name; }
};

// Only what the Machine says counts, since a node can write its own annotations. `named_node_exists` is about the Node
// in the Machine's nodeRef.
bool names(const Machine& machine, const Node& node, bool named_node_exists);

// What to do about a deleted Machine that our hook holds.
enum class DeletionStep : std::uint8_t { Pause, AwaitOthers, Evacuate, Skip, Release };

// `notice` is the Machine's, as its node stores it.
DeletionStep next_deletion_step(const Machine& machine, bool is_paused, const Node* node, const Notice* notice,
                                const DrainState& drain_state);

// Whether the drain has done all that it can for a machine that is to be ended.
bool is_done_with(const Node& node, const Notice* notice, const DrainState& drain_state);

bool is_being_reclaimed(const Node& node);
// Whether the Machine's own drain timeout has run out in our drain, so that its platform is not to spend it again.
bool has_spent_drain_timeout(const Notice& notice, Time now);

}  // namespace lifeboat::providers
