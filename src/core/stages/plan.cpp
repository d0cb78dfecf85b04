#include "core/stages/plan.hpp"

#include <algorithm>

#include "core/report/events.hpp"
#include "core/stages/conditions.hpp"
#include "core/stages/marks.hpp"
#include "core/stages/stages.hpp"

namespace lifeboat {
namespace {

using Paused = DrainState::Paused;

// How long `Drained` waits for the first look at the volumes, so that a drain with none ends in a single write.
constexpr Duration volume_lookup_timeout = 2s;
// Enough to evict, be refused, delete, and give a pod its shortest grace.
constexpr Duration time_to_stop_pods = 10s;
// No watch tells when Pauses or rules that could not be read can be again.
constexpr Duration constraints_poll_interval = 500ms;
// How long a drain waits for the DrainRules when the cloud will not. Only a process that has just started lacks them.
constexpr Duration rules_timeout = 1s;

// What the stages from `prepare` to `detach` have decided.
struct DrainStages {
  stages::Preparation prepared;
  stages::Evictions evictions;
  std::optional<Stage> waiting;
};

NodeOwner claim_of(const EvacuatorPolicy& policy, const Node& node) {
  const bool runs_here =
      !policy.own_pod_name.empty() && (policy.own_node_name.empty() || policy.own_node_name == node.name);
  return {.evacuator = policy.self, .pod = runs_here ? policy.own_pod_namespace + "/" + policy.own_pod_name : ""};
}

// Whether a drain that had finished has a pod to move again. A person's deadline that has passed does not count against
// that pod. Only the Node keeps that, so a drain counts as reopening until the Node shows it as unfinished.
bool reopens(const NodeSnapshot& snapshot, const EvacuatorPolicy& policy, const NodeOwner& claim, RequeueClock& clock) {
  const Node& node = snapshot.node;
  if (!snapshot.progress.finished || !snapshot.workload) {
    return !snapshot.progress.finished && node.progress().finished;
  }
  const DrainRules& rules = node.terms() != nullptr ? node.terms()->rules : policy.rules;
  const PodRules pod_rules = pod_rules_of(rules, &claim, node);
  return std::ranges::any_of(snapshot.workload->pods, [&](const Pod* pod) {
    return handling_of(*pod, pod_rules).treatment != Treatment::Stay &&
           !has_come_on_purpose(*pod, snapshot.progress.started.value_or(Time{}), *snapshot.workload->history) &&
           !is_as_good_as_gone(*pod, node, skip_wait_of(rules, node.notices), clock);
  });
}

// A drain that can wait moves no pod until it knows of every Pause and rule that might forbid that.
bool awaits_constraints(const ResolvedTerms& resolved, const NodeSnapshot& snapshot, RequeueClock& clock) {
  if (!resolved.drains() || !snapshot.constraints) {
    return false;
  }
  const Constraints& constraints = *snapshot.constraints;
  if (resolved.has_cloud_deadline && resolved.is_urgent) {
    return constraints.awaits_drain_rules &&
           !clock.reached_or_requeue(snapshot.draining_since.value_or(clock.now()) + rules_timeout);
  }
  if (constraints.knows_rules && (constraints.knows_pauses || resolved.has_cloud_deadline || resolved.ignores_pause)) {
    return false;
  }
  clock.requeue_after(constraints_poll_interval);
  return true;
}

// A controller that has found no successor may be the only one, so its pod stays for what nobody else would do.
bool needs_its_controller(const ResolvedTerms& resolved, RequeueClock& clock) {
  // To bring the node back. Its pod goes through the reboot, and the kubelet starts it again.
  const bool comes_back = std::ranges::all_of(resolved.causes, [&](const Notice& each) {
    return each.kind == NoticeKind::Maintenance || resolved.terms.find_cause(each.name)->action < Action::Drain;
  });
  // To complete the hook. The drain then opens again, for that pod alone.
  const bool has_hook = std::ranges::any_of(
      resolved.causes, [](const Notice& each) { return each.source == source_name::queue && each.hook.is_open(); });
  return comes_back || (has_hook && !(resolved.known_deadline &&
                                      clock.reached_or_requeue(*resolved.known_deadline - deadline_margin)));
}

// Runs `prepare`, `evict` and `detach`, and stops at the first that waits.
DrainStages drain(const stages::StageInputs& inputs, const PodRules& rules, bool holds_pods_back) {
  Progress progress = inputs.snapshot.progress;
  // A start that is still to come was stored by a wrong clock, and every wait would last until then.
  const Time now = inputs.clock.now();
  progress.started = progress.started > now + (2 * unnoticed_skew) ? now : progress.started.value_or(now);
  stages::Preparation prepared = stages::prepare(inputs, rules, progress, holds_pods_back);
  if (const auto waiting = prepared.waiting) {
    return {std::move(prepared),
            {.pods = {.all_terminating = false}, .progress = progress, .remaining = *waiting},
            Stage::Prepare};
  }
  stages::Evictions evictions = stages::evict(inputs, prepared, progress, holds_pods_back);
  if (!evictions.progress.pods_gone) {
    return {std::move(prepared), std::move(evictions), Stage::Evict};
  }
  // The record can say that the pods are gone before this process has seen it.
  if (!evictions.progress.finished && evictions.pods.all_gone) {
    evictions.remaining = stages::detach(inputs, prepared.window, *evictions.progress.pods_gone);
    evictions.progress.finished = evictions.remaining == Remaining{} ? std::optional(inputs.clock.now()) : std::nullopt;
  }
  const auto waiting = evictions.progress.finished ? std::nullopt : std::optional(Stage::Detach);
  return {std::move(prepared), std::move(evictions), waiting};
}

// A drain that these flags no longer call for stays where it was, until its notice ends.
DrainStages without_drain(const NodeSnapshot& snapshot, const ResolvedTerms& resolved, const PodRules& rules) {
  DrainStages idle{.prepared = {.window = {.rules = rules}, .settling = snapshot.settling}};
  if (snapshot.node.record && resolved.held == Action::Drain) {
    idle.prepared.workloads = snapshot.node.record->history.workloads;
  }
  if (resolved.held == Action::Drain) {
    const Progress& progress = idle.evictions.progress = snapshot.progress;
    idle.waiting = progress.pods_gone && progress.finished
                       ? std::nullopt
                       : std::optional(progress.pods_gone ? Stage::Detach : Stage::Evict);
  }
  return idle;
}

Stage stage_after_drain(const stages::StageInputs& inputs) {
  if (stages::awaits_provider(inputs)) {
    return Stage::Act;
  }
  // Most nodes never come back. For one that does, core/notices/lifetime ends its notice.
  return inputs.resolved.held >= Action::Cordon ? Stage::Verify : Stage::Restore;
}

std::vector<KubeEvent> events_of(const Plan& plan, const NodeSnapshot& snapshot, const EvacuatorPolicy& policy) {
  if (!plan.drains()) {
    return {};
  }
  const std::string status = describe(plan.remaining);
  std::vector<KubeEvent> events = progress_events(snapshot.progress, plan.progress, plan.window, status);
  if (plan.stall_timer.is_stalled && !snapshot.stall_timer.is_stalled) {
    events.push_back(stalled_event(policy.stalled_drain_timeout, status));
  }
  return events;
}

// Adds what the pods' plan has decided to the workloads' histories, and chooses those whose Event is due.
void add_to_workloads(Plan& plan, bool is_watched, RequeueClock& clock) {
  constexpr Duration time_for_first_look = 5s;
  for (const auto& [id, detail] : plan.pods.workloads) {
    want(plan.watched, id, detail);
  }
  for (WorkloadHistory& each : plan.drains() ? std::span(plan.workloads) : std::span<WorkloadHistory>()) {
    set_if_empty(each.gave_way, excerpt(value_at(plan.pods.gave_way, each.id)));
    const bool is_known =
        plan.progress.deadline_missed ||
        (plan.progress.pods_gone &&
         (!each.is_unobserved() || clock.reached_or_requeue(*plan.progress.pods_gone + time_for_first_look)));
    if (is_watched && each.moved > 0 && is_known && !std::exchange(each.has_event, true)) {
      plan.reported.push_back(each);
    }
  }
}

DrainState drain_state_of(const Plan& plan, const NodeSnapshot& snapshot, const EvacuatorPolicy& policy,
                          RequeueClock& clock) {
  using enum DrainState::Phase;
  const ResolvedTerms& resolved = plan.resolved;
  DrainState state;
  if (plan.settling.holds_slot(clock) || plan.settling.has_failed(clock)) {
    state.workloads =
        plan.settling.holds_slot(clock) ? DrainState::Workloads::Settling : DrainState::Workloads::TimedOut;
  }
  // A person may drain a node during a pause, and that lets no paused deletion or repair go on.
  if (resolved.is_paused ||
      (!resolved.has_cloud_deadline &&
       std::ranges::any_of(resolved.causes, [](const Notice& each) { return each.paused_at.has_value(); }))) {
    state.paused = Paused::Yes;
  } else if (plan.holds_pods_back) {
    state.paused = Paused::Maybe;
  }
  if (resolved.waiting) {
    state.phase = Waiting;
    state.rank = *resolved.waiting;
  } else if (resolved.held == Action::Drain && !plan.progress.finished) {
    state.phase = Draining;
    state.is_stalled = plan.stall_timer.is_stalled;
    state.blockers = plan.pods.count_blocked() == 0 ? "" : describe(plan.remaining);
    if (plan.drains() && !state.is_paused() &&
        clock.reached_or_requeue(snapshot.draining_since.value_or(clock.now()) + time_to_stop_pods)) {
      const bool is_late =
          !plan.pods.has_unconsented_loss && plan.window.deadline && clock.reached_or_requeue(*plan.window.deadline);
      state.effort = is_late ? DrainState::Effort::OutOfTime : DrainState::Effort::HadTime;
    }
  } else if (plan.drains() ? plan.pods.all_gone : policy.cordon_only && resolved.terms.action == Action::Cordon) {
    state.phase = Cleared;  // A stored "finished" is not enough: pods may have come since, and a node can write that.
  }
  return state;
}

const std::vector<const Pod*>* pods_in(const NodeSnapshot& snapshot) {
  return snapshot.workload ? &snapshot.workload->pods : nullptr;
}

// What the evacuator of that claim would do.
Plan evacuate(const NodeOwner& claim, const NodeSnapshot& snapshot, const EvacuatorPolicy& policy,
              RequeueClock& clock) {
  const bool is_own = claim.evacuator.is(policy.self);
  const Constraints* constraints = snapshot.constraints ? &*snapshot.constraints : nullptr;
  Node node = snapshot.node;
  adopt_labelled_cordon(node);

  ResolvedTerms resolved = resolve_terms(node, policy,
                                         {.admitted = snapshot.admitted,
                                          .hold = snapshot.hold,
                                          .is_restarted = snapshot.is_restarted,
                                          .reopens = reopens(snapshot, policy, claim, clock),
                                          .constraints = is_own ? constraints : nullptr,
                                          .pods = pods_in(snapshot)},
                                         clock);
  if (is_marked_for_unreadable_notice(node)) {
    resolved.held = Action::Drain;
    if (resolved.causes.empty()) {
      Plan unchanged{.node = std::move(node),
                     .resolved = std::move(resolved),
                     .progress = snapshot.progress,
                     .settling = snapshot.settling};
      unchanged.drain_state = drain_state_of(unchanged, snapshot, policy, clock);
      return unchanged;
    }
  }
  PodRules rules = pod_rules_of(resolved.terms.rules, &claim, node);
  rules.evicts_evacuator = rules.evicts_evacuator && !needs_its_controller(resolved, clock);
  // An agent or a command that stands by reads no Pauses. A controller does, since it may release the machine.
  const bool holds_pods_back =
      ((is_own || policy.self.role == Role::Controller) && awaits_constraints(resolved, snapshot, clock)) ||
      resolved.is_paused;

  const bool removes_leave_by = plan_leave_by_removal(node, resolved.held, snapshot.is_leave_by_removed);
  node = stages::cordon(std::move(node), resolved, snapshot, policy.mark_style);
  const stages::StageInputs inputs{.snapshot = snapshot, .resolved = resolved, .node = node, .clock = clock};
  auto [prepared, evictions, waiting] =
      resolved.drains() ? drain(inputs, rules, holds_pods_back) : without_drain(snapshot, resolved, rules);
  const Stage stage = waiting ? *waiting : stage_after_drain(inputs);
  if (stage == Stage::Restore) {
    undo_marks_beyond(node, resolved.held);
  } else if (!waiting && resolved.drains() && resolved.terms.rules.out_of_service_taint &&
             !snapshot.extra_marks_refused) {
    add_out_of_service_taint(node);
  }
  Settling settling = stages::settle(inputs, std::move(prepared.settling), evictions.progress);
  const StallTimer stall = detect_stall(
      snapshot,
      resolved.drains() && !evictions.progress.finished && !resolved.is_paused ? policy.stalled_drain_timeout : 0s,
      evictions.pods.left.size(), clock);
  evictions.remaining.is_stalled = stall.is_stalled && evictions.remaining != Remaining{};
  const bool may_be_next = !resolved.drains() && node.has_notice(NoticeKind::RebalanceRecommendation) &&
                           (constraints == nullptr || !(constraints->pause || constraints->unread_pauses));
  const bool makes_room_ahead = may_be_next && resolved.terms.rules.make_room;

  Plan plan{.node = std::move(node),
            .resolved = std::move(resolved),
            .progress = evictions.progress,
            .window = std::move(prepared.window),
            .pods = std::move(evictions.pods),
            .remaining = std::move(evictions.remaining),
            .settling = std::move(settling),
            .stall_timer = stall,
            .needs_complete_workload = evictions.needs_complete_workload,
            .holds_pods_back = holds_pods_back,
            .workloads = std::move(prepared.workloads),
            .watched = std::move(prepared.watched),
            .makes_room_ahead = makes_room_ahead,
            .removes_leave_by = removes_leave_by};
  add_to_workloads(plan, plan.resolved.terms.rules.protects_workloads && !plan.window.drops_optional_work, clock);
  plan.node.record = record_of(plan, snapshot, stage, claim, is_own, clock);
  plan.events = events_of(plan, snapshot, policy);
  plan.drain_state = drain_state_of(plan, snapshot, policy, clock);
  plan.drain_state.has_asked_for_all_pods = plan.drain_state.phase == DrainState::Phase::Draining &&
                                            evictions.has_asked_for_all_pods && !plan.drain_state.is_paused();
  if (plan.drains() && (plan.remaining.awaited != Awaited::VolumeList ||
                        clock.reached_or_requeue(*plan.progress.pods_gone + volume_lookup_timeout))) {
    set_drain_conditions(plan.node, plan.resolved.causes.front(), clock);
  }
  mark_if_waiting(plan.node, !snapshot.extra_marks_refused);
  set_terminating_condition(plan.node, clock);
  set_maintenance_condition(plan.node, clock);
  set_in_progress_condition(plan.node, clock);
  return plan;
}

// Keeps of the plan only what it takes to follow the other evacuator's work.
Plan stand_by(Plan plan, const NodeSnapshot& snapshot, const EvacuatorPolicy& policy, Time now) {
  if (snapshot.holder_liveness != Liveness::Alive) {
    for (const PodStep& step : plan.pods.steps) {
      plan.pods.awaited_budgets.try_emplace(step.pod->namespace_name);
    }
  }
  plan.handover = Handover::StandBy;
  plan.pods.steps.clear();
  plan.pods.not_replaced.clear();
  plan.pods.past_rollout.clear();
  plan.reported.clear();
  plan.watched = plan.pods.workloads;
  plan.pods.leave_by.clear();
  plan.removes_leave_by = false;
  plan.makes_room_ahead = false;
  plan.events.clear();
  plan.node = plan_report_only(snapshot.node, now).node;
  // A process that only cordons never takes a drain over, and the other may be long gone.
  const bool has_unanswered_notice = std::ranges::any_of(plan.resolved.causes, [&](const Notice& each) {
    return snapshot.node.find_notice(each.name)->action < Action::Cordon;
  });
  if (policy.cordon_only && has_unanswered_notice && plan.node.record) {
    add_cordon(plan.node);
  }
  return plan;
}

}  // namespace

Plan plan(const NodeSnapshot& snapshot, const EvacuatorPolicy& policy, Time now) {
  RequeueClock clock(now);
  clock.requeue_at(snapshot.constraints ? snapshot.constraints->next_change : std::nullopt);
  const Node& stored = snapshot.node;
  const Handover handover =
      decide_handover(stored, snapshot.holder(), snapshot.holder_liveness, snapshot.takeover_timer, policy);
  const bool is_anothers = handover == Handover::StandBy && stored.claim() != nullptr;

  Plan plan = evacuate(is_anothers ? *stored.claim() : claim_of(policy, stored), snapshot, policy, clock);
  plan.handover = handover;
  if (policy.cordon_only && plan.drains()) {
    plan = stand_by(std::move(plan), snapshot, policy, now);  // It may neither evict nor soften another's terms.
  } else if (handover == Handover::StandBy) {
    plan.takeover_timer = watch_holder({.stored = stored,
                                        .liveness = snapshot.holder_liveness,
                                        .workload = snapshot.workload ? &*snapshot.workload : nullptr,
                                        .wanted = plan.node,
                                        .resolved = plan.resolved,
                                        .window = plan.window,
                                        .pods = plan.pods},
                                       policy, snapshot.takeover_timer, clock);
    plan = stand_by(std::move(plan), snapshot, policy, now);
  } else if (handover != Handover::AlreadyOurs && handover != Handover::Unclaimed) {
    plan.takeover_timer = snapshot.takeover_timer;  // Until the Node shows the new claim.
  }
  plan.requeue_time = !plan.is_ours() && plan.takeover_timer.takes_over() ? now : clock.next();
  return plan;
}

Plan plan_report_only(const Node& node, Time now) {
  RequeueClock clock(now);
  Plan plan{.node = node, .progress = node.progress()};
  if (!is_marked_for_unreadable_notice(node)) {
    set_terminating_condition(plan.node, clock);
  }
  plan.requeue_time = clock.next();
  return plan;
}

}  // namespace lifeboat
