#pragma once

#include "core/model/drain_history.hpp"
#include "core/pods/window.hpp"
#include "core/pods/workload.hpp"

// A workload with no budget has still said how much it can spare, in its update strategy. A drain that can wait takes
// no more of it at once, across all the nodes that are being drained.
namespace lifeboat {

struct RolloutVerdict {
  enum class Move : std::uint8_t { Evict, Wait, GiveWay };

  Move move = Move::Evict;
  std::string why;  // Empty for a wait that is over in a moment.
  bool depends_on_autoscaler = false;
};

struct RolloutInputs {
  const Pod& pod;
  const WorkloadView& view;  // With its replicas.
  std::int64_t ready_before = 0;
  std::int64_t going = 0;  // Its other pods that this plan evicts.
  const Surroundings& surroundings;
  std::optional<bool> may_get_node;  // Unset while it is unknown whether an autoscaler would add one.
};

// For a Ready pod whose turn has come.
RolloutVerdict judge_rollout(const RolloutInputs& inputs, const EvictionWindow& window, RequeueClock& clock);

}  // namespace lifeboat
