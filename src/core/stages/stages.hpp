#pragma once

#include "core/stages/node_snapshot.hpp"

// The stages of an evacuation. Each is a pure function that returns what it decides. It goes by the terms, and sees no
// flag. plan() runs them from the first every time, so a pod that arrives late takes a node back to `evict` with no
// code for that.
namespace lifeboat::stages {

struct StageInputs {
  const NodeSnapshot& snapshot;
  const ResolvedTerms& resolved;
  const Node& node;  // As the stage `cordon` has left it.
  RequeueClock& clock;
};

// Makes the node's marks what the terms call for. They are stored in one patch with the stage that follows.
Node cordon(Node node, const ResolvedTerms& resolved, const NodeSnapshot& snapshot, const MarkStyle& style);

struct Preparation {
  EvictionWindow window;
  Settling settling;
  WorkloadHistories workloads;
  WantedWorkloads watched;
  std::optional<Remaining> waiting;  // Set while all the pods wait for load balancers.
};

// Turns the terms into the drain's window, and notes the workloads that it moves and how they fare.
Preparation prepare(const StageInputs& inputs, const PodRules& rules, const Progress& progress, bool holds_pods_back);

struct Evictions {
  PodPlan pods;
  Progress progress;
  Remaining remaining;
  bool needs_complete_workload = false;  // No pod is left, unless the first list of pods has missed one.
  bool has_asked_for_all_pods = false;   // No request for a pod is due, or under way.
};

// With `holds_pods_back`, it plans the pods and sends nothing.
Evictions evict(const StageInputs& inputs, const Preparation& prepared, Progress progress, bool holds_pods_back);

// What is still awaited once the pods are gone. Empty when the drain has finished.
Remaining detach(const StageInputs& inputs, const EvictionWindow& window, Time pods_gone);

// Whether a source has yet to store that its hook is completed, its Machine gone or its step taken.
bool awaits_provider(const StageInputs& inputs);

// The workloads that keep the node's slot. This runs beside whichever stage waits, and goes on after the restore.
Settling settle(const StageInputs& inputs, Settling settling, const Progress& progress);

}  // namespace lifeboat::stages
