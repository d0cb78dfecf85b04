#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/model/node.hpp"
#include "core/model/share.hpp"

namespace lifeboat {

struct Pacing {
  Share most_drains;
  std::vector<std::string> group_labels;  // The first that a node has names its group.
};

// Who is admitted first: the earliest deadline, and then the oldest notice.
struct Rank {
  Time deadline = Time::max();
  Time seen = Time::max();

  auto operator<=>(const Rank&) const = default;
};

// Where one node's evacuation stands.
struct DrainState {
  enum class Stage : std::uint8_t {
    Idle,
    Waiting,   // For admission.
    Draining,  // Holds a slot.
    Cleared,   // All that the policy asks for has been done, as this process has seen for itself.
  };
  Stage stage = Stage::Idle;
  Rank rank;
  bool is_held_back = false;  // While waiting: it has been looked at, and there is no slot for it.
  // While draining: this process has had the time to tell every pod to stop; and the deadline has passed as well.
  bool had_its_chance = false;
  bool is_out_of_time = false;
  std::string blockers;  // The drain's status, while pods hold it up.

  [[nodiscard]] bool lets_machine_go() const { return stage == Stage::Cleared || is_out_of_time; }
  bool operator==(const DrainState&) const = default;
};

struct Contender {
  const Node* node = nullptr;
  DrainState drain_state;
};

struct Admissions {
  std::vector<std::string> admitted;
  std::map<std::string, std::string> held_back;  // Why, by node.
};

// "label=value", or empty for the nodes that have none of the labels.
std::string group_of(const Node& node, const Pacing& pacing);
bool is_control_plane(const Node& node);

// Gives the free slots to the nodes that wait. Slots are counted afresh each time, so none can leak.
Admissions admit(std::vector<Contender> contenders, const std::map<std::string, std::size_t>& group_sizes,
                 const Pacing& pacing);

}  // namespace lifeboat
