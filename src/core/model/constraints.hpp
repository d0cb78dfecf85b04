#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/time.hpp"
#include "core/model/hold.hpp"
#include "core/model/labels.hpp"
#include "core/model/pod_rule.hpp"

// What bears on a node's drain, and is not on its Node: a person's Pause, and what its platform says.
namespace lifeboat {

struct Pause {
  std::string name;
  std::string resource_version;
  std::string reason;
  std::string by;
  std::optional<Time> since;
  std::optional<Time> until;
  std::vector<Requirement> selector;
  std::string uid;
  std::string user;  // Who ran `lifeboat pause`, as the API server names them.
  // Why its selector cannot be read. It then covers every node, since it was meant to cover some.
  std::string selector_error;

  [[nodiscard]] bool stands(Time now) const { return !until || now < *until; }
  // "by alice until 2027-01-04T08:00:00Z: incident 4711".
  [[nodiscard]] std::string describe() const;
};

// By the first of them that selects these labels, if one does. They must all stand.
std::optional<Hold> hold_by_pause(const std::vector<Pause>& pauses, const LabelSet& labels);

// What a node's Machine says of it.
struct MachineFacts {
  const LabelSet* labels = nullptr;  // It holds until the loop next runs.
  std::string group;
  std::string_view owner;  // Of its Machine, as its provider can look that up. It holds until the loop next runs.
  // How a new node can be had before this one is drained.
  enum class Surge : std::uint8_t { None, ByDeletion, ByPlaceholders };
  Surge surge = Surge::None;
  bool is_control_plane = false;
  bool waits_for_cordoned_peers = false;  // Its platform drains one control-plane node while no other is cordoned.
  std::optional<Hold> pause;              // Of the Machine, or of its Cluster.
  std::optional<Hold> unread;             // Some of this cannot be read.
};

struct Constraints {
  // Whether each has been read, and is up to date. If not, the holds say why, but for the first few seconds.
  bool knows_pauses = true;
  bool knows_rules = true;  // The DrainRules, and all that the node's platform says.
  std::optional<Hold> unread_pauses;
  std::optional<Hold> unread_rules;
  std::optional<Hold> pause;
  std::optional<Time> next_change;
  std::optional<Hold> platform_pause;
  bool keeps_its_turn = false;  // It waits for admission even if it is unreachable.
  // Each is unset if this process cannot know them.
  std::optional<PodRuleList> platform_rules;
  std::optional<PodRuleList> drain_rules;
  bool awaits_drain_rules = false;  // Their first list is on its way.
};

}  // namespace lifeboat
