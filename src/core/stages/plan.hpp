#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/kube_event.hpp"
#include "core/model/ownership.hpp"
#include "core/pods/replicas.hpp"
#include "core/stages/stall.hpp"
#include "core/terms/handover.hpp"

// One node's whole evacuation, as a pure function of what is known now. Nothing is retried as such: after each answer
// or change the node is planned afresh, so a crash, a conflict or a late pod needs no code of its own.
namespace lifeboat {

// Replicas are counted before the first eviction, and again once the drain has finished.
enum class CountPhase : std::uint8_t { Before, After };

struct Counts {
  CountPhase when = CountPhase::Before;
  ReplicaCounts replica_counts;
};

// All that is known about one node.
struct NodeSnapshot {
  Node node;
  Progress progress;  // The record's, unless a later state has yet to be stored.
  std::optional<PodSnapshot> workload;
  // The volumes that are still attached, less those of the pods that stay.
  std::optional<std::vector<std::string>> attached_volumes;
  // The API server refuses the patch with taints and labels in it, and the cordon matters more.
  bool extra_marks_refused = false;
  bool admitted = true;       // As in TermsInput.
  bool is_restarted = false;  // The same.
  std::optional<Hold> hold;   // The same.
  // When this process first saw the drain under way.
  std::optional<Time> draining_since;
  // The cloud's word on the machine, which is never taken from the Node: On, Off or Unknown.
  Power power = Power::Unknown;

  // For a command: the controller that should take the node on, if one leads.
  std::optional<NodeOwner> expected_holder;
  Liveness holder_liveness = Liveness::Unknown;
  TakeoverTimer takeover_timer;
  std::optional<Constraints> constraints;  // As in TermsInput.
  StallTimer stall_timer;
  Settling settling;             // As with `progress`.
  std::optional<Counts> counts;  // Unset if nothing counts replicas.
  bool is_leave_by_removed = false;

  [[nodiscard]] const NodeOwner* holder() const {
    return node.claim() == nullptr && expected_holder ? &*expected_holder : node.claim();
  }
};

struct Plan {
  Node node;  // As it should be: notices, marks, record and conditions.
  ResolvedTerms resolved;
  Progress progress;
  EvictionWindow window;
  PodPlan pods;
  bool needs_complete_workload = false;  // No pod is left, if none is missing.
  Remaining remaining;                   // As of now. The record's follows at a slower pace.
  DrainState drain_state;
  // While another has the node, the plan has no step, and changes nothing but what a report-only agent would.
  Handover handover = Handover::Unclaimed;
  TakeoverTimer takeover_timer;
  StallTimer stall_timer;
  bool holds_pods_back = false;         // It is paused, or may be.
  bool has_asked_for_all_pods = false;  // No request for a pod is due, or under way.
  Settling settling;                    // As of now. The record's follows at a slower pace.
  bool awaits_counts = false;           // No pod goes until they are taken, and stored.
  bool makes_room_ahead = false;        // For a node that may well be next.
  bool removes_leave_by = false;
  std::vector<KubeEvent> events;  // Of progress alone: changes to the node count once they are stored.
  std::optional<Time> requeue_time;

  [[nodiscard]] bool drains() const { return resolved.terms.action == Action::Drain; }
  [[nodiscard]] bool is_ours() const { return handover != Handover::StandBy; }
};

Plan plan(const NodeSnapshot& snapshot, const EvacuatorPolicy& policy, Time now);

// The same for a report-only agent, which leaves every decision to the controller.
Plan plan_report_only(const Node& node, Time now);

}  // namespace lifeboat
