#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/model/pod.hpp"
#include "core/model/selector.hpp"
#include "core/pods/window.hpp"
#include "core/pods/workload.hpp"

// Replace-first: a pod is detached from its ReplicaSet, which starts another, and is evicted once that one serves.
namespace lifeboat {

constexpr Duration replacement_timeout = 5min;
constexpr std::string_view awaiting_replacement = "waiting for its replacement to be Ready";

// Why a second copy of the pod would be unsafe or useless, or empty.
std::string obstacle_to_replacing(const Pod& pod, const WorkloadView& view);

struct Replacement {
  enum class Move : std::uint8_t { Evict, Wait, Detach, Reattach };

  Move move = Move::Evict;
  std::string why;  // Empty for an eviction that needs no explaining.
  std::int64_t ready_to_keep = 0;
  WorkloadDetail needs = WorkloadDetail::None;
  bool depends_on_autoscaler = false;
  std::string needs_node;
  // Its Deployment would have no Ready pod left, and the scheduler has yet to see a replacement for any of them.
  bool awaits_first_replacement = false;
  bool goes_first = false;  // Of that Deployment's pods, on any node, this is the one to detach for it.
};

struct ReplacementInputs {
  const Pod& pod;
  bool annotated = false;
  const WorkloadView& view;
  const Surroundings& surroundings;
  std::optional<bool> may_get_node;   // Unset while it is unknown whether an autoscaler would add one.
  bool has_placeholder = false;       // It may be what keeps the replacement out, until that has preempted it.
  std::optional<Time> refused_since;  // Its eviction.
};

// What to do with a pod whose turn has come, before its last safe moment.
Replacement judge_replacement(const ReplacementInputs& inputs, const EvictionWindow& window, RequeueClock& clock);

}  // namespace lifeboat
