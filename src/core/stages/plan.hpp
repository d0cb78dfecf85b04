#pragma once

#include "core/base/kube_event.hpp"
#include "core/model/record.hpp"
#include "core/stages/node_snapshot.hpp"
#include "core/stages/stall.hpp"
#include "core/terms/handover.hpp"

// One node's whole evacuation, as a pure function of what is known now. Nothing is retried as such: after each answer
// or change the node is planned afresh, so a crash, a conflict or a late pod needs no code of its own.
namespace lifeboat {

struct Plan {
  Node node;  // As it should be: notices, marks, record and conditions.
  ResolvedTerms resolved;
  Progress progress;
  EvictionWindow window;
  PodPlan pods;
  Remaining remaining;  // As of now. The record's follows at a slower pace.
  Settling settling;    // As of now. The record's follows at a slower pace.
  DrainState drain_state;
  StallTimer stall_timer;
  bool needs_complete_workload = false;   // No pod is left, unless the first list of pods has missed one.
  bool holds_pods_back = false;           // It is paused, or may be.
  WorkloadHistories workloads;            // As of now. The record's follow at a slower pace.
  WantedWorkloads watched;                // All that the next plan needs to know of workloads, but for settling.
  std::vector<WorkloadHistory> reported;  // Those that get their Event now.
  bool makes_room_ahead = false;          // For a node that may well be next.
  bool removes_leave_by = false;
  std::vector<KubeEvent> events;  // Of progress alone: changes to the node count once they are stored.
  // While another has the node, the plan has no step, and changes nothing but what a report-only agent would.
  Handover handover = Handover::Unclaimed;
  HandoverMemory takeover_timer;
  std::optional<Time> requeue_time;

  [[nodiscard]] bool drains() const { return resolved.drains(); }
  [[nodiscard]] bool is_ours() const { return handover != Handover::StandBy; }
};

Plan plan(const NodeSnapshot& snapshot, const EvacuatorPolicy& policy, Time now);

// For a report-only agent, which leaves every decision to the controller.
Plan plan_report_only(const Node& node, Time now);

// The record as it should be stored, with all that the plan has decided. `stage` is the one that waits. Only the
// process that has the node adds to its history.
Boxed<Record> record_of(const Plan& plan, const NodeSnapshot& snapshot, Stage stage, const NodeOwner& claim,
                        bool is_own, RequeueClock& clock);

}  // namespace lifeboat
