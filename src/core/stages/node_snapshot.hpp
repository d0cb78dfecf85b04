#pragma once

#include "core/model/ownership.hpp"
#include "core/pods/replicas.hpp"
#include "core/stages/stall.hpp"
#include "core/terms/handover.hpp"

namespace lifeboat {

// What a node's evacuator has been told by others, and what each of its plans hands on to the next.
struct EvacuatorState {
  bool admitted = true;  // If not, a drain that can wait does.
  // The record is older than this process, which may have had other flags when it wrote it.
  bool is_restarted = false;
  // What the cloud says of the machine, which is never taken from the Node: On, Off or Unknown.
  Power power = Power::Unknown;
  std::optional<Time> draining_since;  // When this process first saw the drain under way.
  // For a command: the controller that should take the node on, if one leads.
  std::optional<NodeOwner> expected_holder;
  HandoverMemory takeover_timer;
  StallTimer stall_timer;
  WorkloadHistories workloads;  // The record's follow at a slower pace.
};

// All that is known about one node, which is what plan() goes by.
struct NodeSnapshot : EvacuatorState {
  Node node;
  Progress progress;  // The record's, unless a later state has yet to be stored.
  std::optional<PodSnapshot> workload;
  // The volumes that are still attached, less those of the pods that stay.
  std::optional<std::vector<std::string>> attached_volumes;
  // The API server refuses the patch with taints and labels in it, and the cordon matters more.
  bool extra_marks_refused = false;
  std::optional<Hold> hold;  // Why the drain is not admitted, if that has yet to be stored.
  Liveness holder_liveness = Liveness::Unknown;
  std::optional<Constraints> constraints;  // Without it, the rules and pauses that are stored hold.
  Settling settling;                       // The record's, unless a later state has yet to be stored.
  Surroundings surroundings;
  std::set<std::string> uncordoned_gang_nodes;  // They share a gang with this node, and are about to be cordoned.
  bool rehearses_cloud_notice = false;          // For a forecast: a person's deadline stands for the cloud's.
  bool is_leave_by_removed = false;
  bool is_awaited = false;  // Another node waits for this one's workloads.
  bool stays_for_settling = true;

  [[nodiscard]] const NodeOwner* holder() const {
    return node.claim() == nullptr && expected_holder ? &*expected_holder : node.claim();
  }
};

}  // namespace lifeboat
