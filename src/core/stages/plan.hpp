#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/node.hpp"
#include "core/model/ownership.hpp"
#include "core/model/policy.hpp"
#include "core/notices/verdict.hpp"
#include "core/pods/pod_plan.hpp"
#include "core/pods/window.hpp"
#include "core/report/announcements.hpp"

namespace lifeboat {

// All that is known about one node.
struct Situation {
  Node node;
  Progress progress;  // The record's, unless a later state has yet to be stored.
  std::optional<Workload> workload;
  // The volumes that are still attached, less those of the pods that stay.
  std::optional<std::vector<std::string>> attached_volumes;
  // The API server refuses the patch with taints and labels in it, and the cordon matters more.
  bool extra_marks_refused = false;
  // Pacing lets a drain start. Only the controller ever says no.
  bool admitted = true;
  // When this process took the drain up.
  std::optional<Time> draining_since;
  // The cloud's word on the machine, which is never taken from the Node: On, Off or Unknown.
  Power power = Power::Unknown;
};

struct Plan {
  Node node;  // As it should be: notices, marks, record and conditions.
  Verdict verdict;
  Progress progress;
  Window window;
  PodPlan pods;
  bool needs_complete_workload = false;  // No pod is left, if none is missing.
  DrainState drain_state;
  std::string status;
  std::vector<Announcement> announcements;  // Of progress alone: changes to the node count once they are stored.
  std::optional<Time> look_again;

  [[nodiscard]] bool drains() const { return verdict.action == Action::Drain; }
};

// The whole evacuation, as a pure function: what to do now, and when to look again if nothing else changes.
Plan plan(const Situation& situation, const Policy& policy, Time now);

// The same for a report-only agent, which leaves every decision to the controller.
Plan plan_report_only(const Node& node, Time now);

}  // namespace lifeboat
