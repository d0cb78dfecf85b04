// Between the cordon and the first eviction: starts the drain's clock, turns the terms into its window, notes the
// workloads that are to serve again afterwards, and gives load balancers their time to stop sending traffic.
#include <algorithm>

#include "core/notices/deadline.hpp"
#include "core/stages/stages.hpp"

namespace lifeboat::stages {
namespace {

// Replicas that have not been counted by then are waited for as if all that are wanted had been Ready.
constexpr Duration counting_timeout = 5s;

// A controller that passes no budget at a person's deadline passes none this way either.
bool skips_eviction(const ResolvedTerms& resolved) {
  return std::ranges::any_of(resolved.causes, [&](const Notice& notice) {
    const Cause& cause = *resolved.terms.find_cause(notice.name);
    return notice.skips_eviction && notice.kind == NoticeKind::Manual && cause.action == Action::Drain &&
           cause.at_deadline == AtDeadline::Delete;
  });
}

// Cluster API and OpenShift give such pods a second themselves, and wait out any longer grace that an eviction has set.
bool is_dead_machine_deleted(const Plan& plan) {
  return plan.node.readiness == Readiness::Unreachable &&
         std::ranges::count(plan.resolved.causes, source_name::machine_deletion, &Notice::source) > 0;
}

bool passes_budgets_of_unready(const Plan& plan) {
  return std::ranges::any_of(plan.resolved.causes, [&](const Notice& notice) {
    const Cause& cause = *plan.resolved.terms.find_cause(notice.name);
    return repairs_dead_node(notice, plan.node) && !notice.paused_at && cause.action == Action::Drain &&
           cause.at_deadline == AtDeadline::Delete;
  });
}

EvictionWindow window_of(const Plan& plan, Power power) {
  const ResolvedTerms& resolved = plan.resolved;
  const DrainRules& rules = resolved.terms.rules;
  const Time started = *plan.progress.started;
  EvictionWindow window{
      .started = started,
      .deadline = resolved.known_deadline,
      .forcing_deadline = resolved.forcing_deadline,
      .soonest_end = resolved.soonest_end,
      .evictions_from = started + (rules.exclude_from_load_balancers ? rules.load_balancer_drain_time : 0s),
      .grace = is_dead_machine_deleted(plan) ? 1s : resolved.terms.pod_grace,
      .skip_wait = skip_wait_of(rules, resolved.causes),
      .replace_first = resolved.terms.replace_first,
      .make_room = resolved.terms.make_room,
      .skips_eviction = skips_eviction(resolved),
      .passes_budgets_of_unready = passes_budgets_of_unready(plan),
      .is_rebooting = plan.node.has_begun_step(),
      .rules = plan.window.rules};
  if (power == Power::Off) {  // A budget protects nothing on a machine that is off.
    window.rules.consent = Consent::to_all();
    window.deadline = started;
    window.soonest_end = started;
    window.forcing_deadline = resolved.terms.at_deadline == AtDeadline::Delete ? started : window.forcing_deadline;
  }
  return window;
}

// Once one pod has to go, the next stage begins, and holds the others back itself. An empty node waits in `detach`.
bool do_all_pods_wait(const StageInput& input, const EvictionWindow& window) {
  const auto& workload = input.snapshot.workload;
  if (!workload || window.evictions_from == window.started) {
    return false;
  }
  std::vector<const Pod*> leaving = workload->pods;
  std::erase_if(leaving, [&](const Pod* pod) { return handling_of(*pod, window.rules).treatment == Treatment::Stay; });
  return !leaving.empty() && std::ranges::all_of(leaving, [&](const Pod* pod) {
    return !pod->deletion && waits_for_load_balancers(*pod, window, input.clock);
  });
}

void note_workloads(const StageInput& input, Plan& plan) {
  const NodeSnapshot& snapshot = input.snapshot;
  if (!snapshot.workload || plan.progress.finished || plan.resolved.settle_timeout == 0s) {
    return;
  }
  std::vector<const Pod*> leaving = snapshot.workload->pods;
  std::erase_if(leaving, [&](const Pod* pod) {
    const Handling handling = handling_of(*pod, plan.window.rules);
    return pod->deletion || (pod->owner_kind.empty() && !pod->is_detached()) ||
           (handling.treatment == Treatment::Stay && !handling.stays_through_reboot) ||
           has_come_on_purpose(*pod, plan.window.started, *snapshot.workload->history);
  });
  Settling& settling = plan.settling;
  // A rule that has yet to be read may keep some of them here, and those then settle at once.
  note_moved(settling, leaving);
  if (settling.workloads.empty()) {
    return;
  }
  settling.drain_began = plan.window.started;
  settling.awaits_reboot = std::ranges::any_of(
      leaving, [&](const Pod* pod) { return handling_of(*pod, plan.window.rules).stays_through_reboot; });

  settling.is_followed = settling.is_followed || !plan.resolved.is_urgent;
  if (!snapshot.counts || plan.resolved.is_urgent ||
      input.clock.reached_or_requeue(plan.window.started + counting_timeout)) {
    return;
  }
  for (MovedWorkload& each : settling.workloads) {
    const auto counted = snapshot.counts->replica_counts.find(each.id);
    if (counted == snapshot.counts->replica_counts.end() || snapshot.counts->when != CountPhase::Before) {
      plan.awaits_counts = plan.awaits_counts || !each.ready_before;
    } else if (counted->second.is_read && !each.ready_before) {
      each.ready_before = counted->second.ready;
    }
  }
  plan.awaits_counts =
      plan.awaits_counts || !snapshot.node.record || snapshot.node.record->settling.workloads != settling.workloads;
}

}  // namespace

StageResult prepare(const StageInput& input, Plan& plan) {
  if (!plan.drains()) {
    return StageResult::Done;
  }
  plan.progress.started = plan.progress.started.value_or(input.clock.now());
  plan.window = window_of(plan, input.snapshot.power);
  note_workloads(input, plan);
  if (!do_all_pods_wait(input, plan.window)) {
    return StageResult::Done;
  }
  plan.pods.all_terminating = false;
  plan.remaining = {.pods = plan_pods(plan.node, *input.snapshot.workload, plan.window, input.clock).left.size(),
                    .awaited = Awaited::LoadBalancers,
                    .awaited_until = plan.window.evictions_from};
  return StageResult::Waiting;
}

}  // namespace lifeboat::stages
