#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/pods/pod_plan.hpp"
#include "core/terms/resolved_terms.hpp"

// While a node's evacuator lives, no other may touch the node; but one that has died must not leave it stranded. A
// controller's Lease shows whether it lives. Of an agent or a command there is only its work to go by: the others plan
// the same drain from the stored terms, and step in if what is due stays undone.
namespace lifeboat {

// Whether this process evacuates the node, and why.
enum class Handover : std::uint8_t {
  StandBy,
  Unclaimed,
  AlreadyOurs,
  FromCommand,  // A command only stands in until a daemon is there.
  HolderGone,
  HolderOnlyCordons,
  HolderIdle,
};

// What this process remembers of another's work on the node, from one plan to the next.
struct TakeoverTimer {
  std::size_t progress_mark = 0;
  Time progress_seen;
  std::optional<Time> overdue_since;
  // The record as it was when this process chose to step in. Its own evictions must not pass for the other's progress.
  std::optional<std::size_t> stepping_in_on;
};

struct HandoverInputs {
  const Node& stored;
  const NodeOwner* holder;  // The record's, or a controller that a command expects to come.
  Liveness liveness;
  const PodSnapshot* workload;
  // What this process would do.
  const Node& wanted;
  const ResolvedTerms& resolved;
  const EvictionWindow& window;
  const PodPlan& pods;
};

Handover decide_handover(const HandoverInputs& subject, const EvacuatorPolicy& policy, TakeoverTimer& watch,
                         RequeueClock& clock);

}  // namespace lifeboat
