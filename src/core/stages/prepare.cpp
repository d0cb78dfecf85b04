#include <algorithm>

#include "core/base/find.hpp"
#include "core/notices/deadline.hpp"
#include "core/stages/stages.hpp"

// Between the cordon and the first eviction.
namespace lifeboat::stages {
namespace {

// Replicas that have not been counted by then are waited for as if all that are wanted had been Ready.
constexpr Duration counting_timeout = 5s;

// Whether a notice that may pass budgets is of that sort. A controller with --at-deadline=wait passes none in any way.
template <class Predicate>
bool passes_budgets_for(const ResolvedTerms& resolved, Predicate is_such) {
  return std::ranges::any_of(resolved.causes, [&](const Notice& notice) {
    const Cause& cause = *resolved.terms.find_cause(notice.name);
    return is_such(notice) && cause.action == Action::Drain && cause.at_deadline == AtDeadline::Delete;
  });
}

EvictionWindow window_of(const StageInputs& inputs, const PodRules& pod_rules, Time started) {
  const ResolvedTerms& resolved = inputs.resolved;
  const DrainRules& rules = resolved.terms.rules;
  // Cluster API and OpenShift give these pods a second themselves, and wait out any longer grace that an eviction sets.
  const bool is_dead_machine_deleted =
      inputs.node.readiness == Readiness::Unreachable &&
      std::ranges::count(resolved.causes, source_name::machine_deletion, &Notice::source) > 0;
  EvictionWindow window{
      .started = started,
      .deadline = resolved.known_deadline,
      .forcing_deadline = resolved.forcing_deadline,
      .soonest_end = resolved.soonest_end,
      .evictions_from = started + (rules.exclude_from_load_balancers ? rules.load_balancer_drain_time : 0s),
      .grace = is_dead_machine_deleted ? 1s : resolved.terms.pod_grace,
      .skip_wait = skip_wait_of(rules, resolved.causes),
      .replace_first = resolved.terms.replace_first,
      .make_room = resolved.terms.make_room,
      .skips_eviction = passes_budgets_for(
          resolved, [](const Notice& each) { return each.skips_eviction && each.kind == NoticeKind::Manual; }),
      .passes_budgets_of_unready = passes_budgets_for(
          resolved, [&](const Notice& each) { return repairs_dead_node(each, inputs.node) && !each.paused_at; }),
      .is_rebooting = inputs.node.has_begun_step(),
      .rules = pod_rules};
  if (inputs.snapshot.power == Power::Off ||
      inputs.node.is_fenced()) {  // A budget protects nothing on a machine that is off.
    window.rules.consent = Consent::to_all();
    window.deadline = started;
    window.soonest_end = started;
    if (resolved.terms.at_deadline == AtDeadline::Delete) {
      window.forcing_deadline = started;
    }
  }
  return window;
}

// Once one pod has to go, the next stage begins, and holds the others back itself. An empty node waits in `detach`.
std::optional<Remaining> wait_for_load_balancers(const StageInputs& inputs, const EvictionWindow& window) {
  const auto& workload = inputs.snapshot.workload;
  if (!workload || window.evictions_from == window.started) {
    return std::nullopt;
  }
  std::vector<const Pod*> leaving = workload->pods;
  std::erase_if(leaving, [&](const Pod* pod) { return handling_of(*pod, window.rules).treatment == Treatment::Stay; });
  if (leaving.empty() || !std::ranges::all_of(leaving, [&](const Pod* pod) {
        return !pod->deletion && waits_for_load_balancers(*pod, window, inputs.clock);
      })) {
    return std::nullopt;
  }
  return Remaining{.pods = plan_pods(inputs.node, *workload, window, inputs.clock).left.size(),
                   .awaited = Awaited::LoadBalancers,
                   .awaited_until = window.evictions_from};
}

// Returns whether the first eviction has to wait for the counts of their replicas.
bool note_workloads(Settling& settling, const StageInputs& inputs, const EvictionWindow& window) {
  const NodeSnapshot& snapshot = inputs.snapshot;
  if (!snapshot.workload || snapshot.progress.finished || inputs.resolved.settle_timeout == 0s) {
    return false;
  }
  std::vector<const Pod*> leaving = snapshot.workload->pods;
  std::erase_if(leaving, [&](const Pod* pod) {
    const Handling handling = handling_of(*pod, window.rules);
    return pod->deletion || (pod->owner_kind.empty() && !pod->is_detached()) ||
           (handling.treatment == Treatment::Stay && !handling.stays_through_reboot) ||
           has_come_on_purpose(*pod, window.started, *snapshot.workload->history);
  });
  // A rule that has yet to be read may keep some of them here, and those then settle at once.
  note_moved(settling, leaving);
  if (settling.workloads.empty()) {
    return false;
  }
  settling.drain_began = window.started;
  settling.awaits_reboot = std::ranges::any_of(
      leaving, [&](const Pod* pod) { return handling_of(*pod, window.rules).stays_through_reboot; });
  settling.is_followed = settling.is_followed || !inputs.resolved.is_urgent;
  if (!snapshot.counts || inputs.resolved.is_urgent ||
      inputs.clock.reached_or_requeue(window.started + counting_timeout)) {
    return false;
  }
  bool awaits_counts = false;
  for (MovedWorkload& each : settling.workloads) {
    const Replicas* counted = find_value(snapshot.counts->replica_counts, each.id);
    if (counted == nullptr || snapshot.counts->when != CountPhase::Before) {
      awaits_counts = awaits_counts || !each.ready_before;
    } else if (counted->is_read && !each.ready_before) {
      each.ready_before = counted->ready;
    }
  }
  return awaits_counts || !snapshot.node.record || snapshot.node.record->settling.workloads != settling.workloads;
}

}  // namespace

Preparation prepare(const StageInputs& inputs, const PodRules& rules, Time started) {
  Preparation prepared{.window = window_of(inputs, rules, started), .settling = inputs.snapshot.settling};
  prepared.awaits_counts = note_workloads(prepared.settling, inputs, prepared.window);
  prepared.waiting = wait_for_load_balancers(inputs, prepared.window);
  return prepared;
}

}  // namespace lifeboat::stages
