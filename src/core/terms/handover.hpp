#pragma once

#include <cstddef>
#include <cstdint>

#include "core/model/takeover.hpp"
#include "core/pods/pod_plan.hpp"
#include "core/terms/resolved_terms.hpp"

// Who evacuates a node, by the rule of core/model/takeover.hpp.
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
struct HandoverMemory {
  TakeoverTimer timer;
  Handover pending = Handover::StandBy;  // Why the next plan is to take the node over.
  // The record as it was when this process chose that. Its own evictions must not pass for the other's progress.
  std::size_t record_hash = 0;

  [[nodiscard]] bool takes_over() const { return pending != Handover::StandBy; }
};

// `holder` is the record's evacuator, or a controller that a command expects to come.
Handover decide_handover(const Node& node, const NodeOwner* holder, Liveness liveness, const HandoverMemory& memory,
                         const EvacuatorPolicy& policy);

struct HandoverInputs {
  const Node& stored;
  Liveness liveness;
  const PodSnapshot* workload;
  // What this process would do.
  const Node& wanted;
  const ResolvedTerms& resolved;
  const EvictionWindow& window;
  const PodPlan& pods;
};

// For a process that stands by: holds the other's work against what is due.
HandoverMemory watch_holder(const HandoverInputs& inputs, const EvacuatorPolicy& policy, HandoverMemory memory,
                            RequeueClock& clock);

}  // namespace lifeboat
