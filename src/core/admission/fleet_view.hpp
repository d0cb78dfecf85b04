#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/model/drain_state.hpp"
#include "core/model/node.hpp"
#include "core/model/ownership.hpp"
#include "core/model/share.hpp"

// What admission is told: facts about the nodes that want something, and about those around them, with no judgement in
// them. It is gathered afresh from the live Nodes each time, so a deleted node or a dead leader cannot leak a slot.
namespace lifeboat {

struct DrainRequest {
  const Node* node = nullptr;
  DrainState state;
};

// A RepairPolicy's limits, and the counts that they are held against.
struct PolicyLoad {
  std::string mistake;
  bool paused = false;
  Share max_unhealthy;
  std::size_t max_concurrent = 0;
  std::size_t nodes = 0;
  std::size_t unhealthy = 0;
  std::size_t repairing = 0;
};

struct ZoneHealth {
  std::size_t nodes = 0;
  std::size_t unhealthy = 0;
};

// A repair that is due, or is about to go on. One that is under way asks again before each step.
struct RepairRequest {
  enum class State : std::uint8_t {
    UnderWay,   // PolicyLoad::repairing counts it.
    Beginning,  // It has been admitted, and its notice is on its way to the API server.
    New,
  };
  const Node* node = nullptr;
  const Ownership* owner = nullptr;
  State state = State::New;
  Time due;
  std::string policy;                       // The one that repairs it.
  std::vector<std::string> other_policies;  // That find it unhealthy too.
  std::string why_no_step_is_left;
  std::optional<Time> backoff_until;  // Still ahead: it is a replacement that has failed in turn.
};

struct RepairView {
  std::map<std::string, PolicyLoad> policies;
  std::map<std::string, ZoneHealth, std::less<>> zones;
  std::vector<RepairRequest> requests;
};

struct FleetView {
  std::vector<DrainRequest> drains;
  std::map<std::string, std::size_t> group_sizes;  // By group_of().
  RepairView repairs;
};

inline std::string_view zone_of(const Node& node) {
  return node.labels.find("topology.kubernetes.io/zone").value_or("");
}

}  // namespace lifeboat
