#include <algorithm>

#include "core/base/find.hpp"
#include "core/notices/deadline.hpp"
#include "core/pods/workload_history.hpp"
#include "core/stages/stages.hpp"

// Between the cordon and the first eviction.
namespace lifeboat::stages {
namespace {

// What a busy API server takes for an eviction, with some to spare. The margin before a deadline covers the first few.
constexpr Duration time_per_eviction = 10ms;
constexpr std::size_t evictions_within_margin = 200;
constexpr Duration default_rollout_timeout = 10min;

// Whether a notice that may pass budgets is of that sort. A controller with --at-deadline=wait passes none in any way.
template <class Predicate>
bool passes_budgets_for(const ResolvedTerms& resolved, Predicate is_such) {
  return std::ranges::any_of(resolved.causes, [&](const Notice& notice) {
    const Cause& cause = *resolved.terms.find_cause(notice.name);
    return is_such(notice) && cause.action == Action::Drain && cause.at_deadline == AtDeadline::Delete;
  });
}

void add_protections(EvictionWindow& window, const StageInputs& inputs) {
  const ResolvedTerms& resolved = inputs.resolved;
  const Surroundings& around = inputs.snapshot.surroundings;
  const Duration left = window.soonest_end ? *window.soonest_end - inputs.clock.now() : Duration::max();
  const bool is_urgent = resolved.is_urgent || (inputs.snapshot.rehearses_cloud_notice && left < near_deadline);
  window.is_replace_first_stated = resolved.is_replace_first_stated;
  window.keeps_to_rollouts = resolved.terms.rules.protects_workloads && !is_urgent && !window.skips_eviction &&
                             inputs.node.readiness == Readiness::Ready && left > 0s;
  window.rollout_timeout = resolved.settle_timeout > 0s ? resolved.settle_timeout : default_rollout_timeout;
  if (left < near_deadline && around.backlog > evictions_within_margin) {
    window.time_for_backlog = static_cast<std::int64_t>(around.backlog - evictions_within_margin) * time_per_eviction;
  }
  window.ranks_replacements = !window.make_room && window.time_for_backlog == 0s;
  // Replacing a pod first costs the server at least as much again as its eviction.
  window.drops_optional_work =
      left < near_deadline &&
      (around.is_overloaded || (window.time_for_backlog > 0s && 2 * window.time_for_backlog >= left - deadline_margin));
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
  add_protections(window, inputs);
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

std::vector<const Pod*> pods_to_go(const PodSnapshot& workload, const EvictionWindow& window) {
  std::vector<const Pod*> leaving = workload.pods;
  std::erase_if(leaving, [&](const Pod* pod) {
    if (pod->deletion || pod->is_unmanaged()) {
      return true;
    }
    const Handling handling = handling_of(*pod, window.rules);
    return (handling.treatment == Treatment::Stay && !handling.stays_through_reboot) ||
           has_come_on_purpose(*pod, window.started, *workload.history);
  });
  return leaving;
}

void note_settling(Preparation& prepared, const std::vector<const Pod*>& leaving, const StageInputs& inputs) {
  Settling& settling = prepared.settling;
  const EvictionWindow& window = prepared.window;
  // A rule that has yet to be read may keep some of them here, and those then settle at once.
  note_moved(settling, leaving);
  if (settling.workloads.empty()) {
    return;
  }
  settling.drain_began = window.started;
  settling.awaits_reboot = std::ranges::any_of(
      leaving, [&](const Pod* pod) { return handling_of(*pod, window.rules).stays_through_reboot; });
  settling.is_followed = settling.is_followed || !inputs.resolved.is_urgent;
  for (MovedWorkload& each : inputs.resolved.is_urgent ? std::span<MovedWorkload>() : settling.workloads) {
    want(prepared.watched, each.id, WorkloadDetail::Replicas);
    if (const WorkloadView* view = find_value(inputs.snapshot.surroundings.workloads, each.id);
        view != nullptr && view->known >= WorkloadDetail::Replicas && !each.ready_before) {
      each.ready_before = count_ready_before(*view, each.pods, inputs.node.name, window.started);
    }
  }
}

}  // namespace

Preparation prepare(const StageInputs& inputs, const PodRules& rules, const Progress& progress, bool holds_pods_back) {
  const NodeSnapshot& snapshot = inputs.snapshot;
  const bool has_own = !snapshot.workloads.empty() || !snapshot.node.record;
  Preparation prepared{.window = window_of(inputs, rules, *progress.started),
                       .settling = snapshot.settling,
                       .workloads = has_own ? snapshot.workloads : snapshot.node.record->history.workloads};
  const bool notes_pods = snapshot.workload && !snapshot.workload->views_have_counts && !snapshot.progress.finished;
  const auto leaving = notes_pods ? pods_to_go(*snapshot.workload, prepared.window) : std::vector<const Pod*>{};
  if (notes_pods && !holds_pods_back) {
    note_workloads(prepared.workloads, leaving, *snapshot.workload->history);
  }
  WantedWorkloads watched =
      observe_workloads(prepared.workloads, snapshot.surroundings, inputs.node, progress, inputs.clock);
  if (inputs.resolved.terms.rules.protects_workloads && !prepared.window.drops_optional_work) {
    prepared.watched = std::move(watched);
  }
  if (notes_pods && inputs.resolved.settle_timeout > 0s) {
    note_settling(prepared, leaving, inputs);
  }
  prepared.waiting = wait_for_load_balancers(inputs, prepared.window);
  return prepared;
}

}  // namespace lifeboat::stages
