#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/model/budget.hpp"
#include "core/model/drain_history.hpp"
#include "core/model/node.hpp"
#include "core/model/pod.hpp"
#include "core/pods/attempts.hpp"
#include "core/pods/removal.hpp"
#include "core/pods/replacement.hpp"
#include "core/pods/room.hpp"
#include "core/pods/window.hpp"
#include "core/pods/workload.hpp"

// Which pods to evict, delete or relabel right now, and why the others wait.
namespace lifeboat {

// By a budget's "namespace/name": how many of its Ready pods stay on a node that is cleared to reboot.
using BudgetReservations = std::map<std::string, std::int64_t>;

struct PodSnapshot {
  std::vector<const Pod*> pods;
  // By namespace. One that is missing is unknown, which is not the same as having no budgets.
  std::map<std::string, std::vector<const Budget*>> budgets;
  const RemovalHistory* history = nullptr;
  std::set<std::string> stalled_namespaces;  // Evictions there get no answer, so further ones are held back.
  bool node_is_marked = true;                // As stored. Until it is, a replacement could land on this node.
  bool is_complete = true;                   // No pod that came before the cordon can be missing.
  bool stores_counts = true;                 // A pod waits until the Node has the count of its workload's Ready pods.
  bool views_have_counts = false;  // Each says how many were Ready at first, so the drain need keep no history of that.
  bool is_watch_behind = false;    // It has yielded to the evictions, so it is no news that it does not show them.
  Rooms rooms;
  BudgetReservations reserved_elsewhere;
};

struct PodStep {
  const Pod* pod = nullptr;
  Method method = Method::Evict;
  // The moment by which the request should be out. The most urgent are sent first.
  Time urgency = Time::max();
  // The state of the pod's budgets that this step was decided on.
  std::string budgets_seen;
  std::int64_t ready_to_keep = 0;  // For Detach.
  std::string why;                 // For Reattach.
};

// The annotation leave-by, as a pod should have it and does not.
struct LeaveByAnnotation {
  const Pod* pod = nullptr;
  std::string leave_by;
};

struct PodPlan {
  std::vector<PodStep> steps;
  std::vector<Blocker> blockers;
  // The namespaces whose budgets are worth watching, each with the names of those that are known to hold a pod.
  std::map<std::string, std::set<std::string>> awaited_budgets;
  // What has to be known of other nodes.
  WantedWorkloads workloads;
  std::set<std::string> other_nodes;
  bool needs_other_drains = false;
  bool needs_autoscaler = false;
  bool awaits_record = false;  // A pod waits until the Node has the count of its workload's Ready pods.
  // Why some go in the ordinary way after all: by the pod's full name, and by the workload.
  std::map<std::string, std::string> not_replaced;
  std::map<WorkloadId, std::string> past_rollout;
  std::map<WorkloadId, std::string> gave_way;  // Either of those.
  std::vector<const Pod*> needing_room;
  std::set<std::string>
      releasing_room;  // UIDs of the pods whose placeholders are to go before their replacements come.
  std::vector<LeaveByAnnotation> leave_by;
  std::vector<const Pod*> left;  // Those that the drain still waits for.
  BudgetReservations reserved;
  bool has_unconsented_loss = false;  // No deadline lets the machine go with such a pod on it.
  bool holds_steps_back = false;      // Until the scheduler has seen the first replacements.
  bool all_terminating = true;
  bool all_gone = false;

  [[nodiscard]] std::size_t count_blocked() const;
};

// Whether a drain has done all that it can for the pod, which nobody confirms to have stopped.
bool is_as_good_as_gone(const Pod& pod, const Node& node, Seconds skip_wait, RequeueClock& clock);
// Whether the pod was put on the node in spite of the cordon, by a person or by an owner that would only do it again.
// It does not hold the drain up, and stays until its last safe moment.
bool has_come_on_purpose(const Pod& pod, Time started, const RemovalHistory& history);

// `node` has its record as it is stored, and `counted` what is known by now.
PodPlan plan_pods(const Node& node, const PodSnapshot& snapshot, const EvictionWindow& window, RequeueClock& clock,
                  const Surroundings& surroundings = {}, const WorkloadHistories& counted = {});

// Which pods a drain has hurt, as opposed to moved.
// What it does to the pod if this request is accepted. It has no harms if the pod leaves well.
HurtPod harm_of_removal(const Pod& pod, Method method, Seconds grace, const PodHistory& history,
                        const EvictionWindow& window, Time now);

HurtPods left_at_deadline(const PodPlan& plan, Time deadline);

// A pod that stays on its node through a reboot is down for as long as one that is evicted, and no eviction asks its
// budget. So the drain asks in its place.
// Adds to `plan` the budgets to watch, and either the room that the pods take in them or the pods that have none.
void check_budgets_for_reboot(const std::vector<PodInputs>& staying, const PodSnapshot& snapshot,
                              const EvictionWindow& window, RequeueClock& clock, PodPlan& plan);

}  // namespace lifeboat
