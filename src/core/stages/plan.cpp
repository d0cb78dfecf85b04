#include "core/stages/plan.hpp"

#include <algorithm>

#include "core/base/assert.hpp"
#include "core/report/events.hpp"
#include "core/stages/conditions.hpp"
#include "core/stages/history_keeping.hpp"
#include "core/stages/marks.hpp"
#include "core/stages/stages.hpp"

namespace lifeboat {
namespace {

// How long `Drained` waits for the first look at the volumes, so that a drain with none ends in a single step.
constexpr Duration volume_lookup_timeout = 2s;
// Enough to evict, be refused, delete, and give a pod its shortest grace.
constexpr Duration time_to_stop_pods = 10s;

// Nothing tells when Pauses or rules that could not be read can be again.
constexpr Duration constraints_poll_interval = 500ms;
// How long a drain waits for the DrainRules when the cloud will not. Only a process that has just started lacks them.
constexpr Duration rules_timeout = 1s;

NodeOwner claim_of(const EvacuatorPolicy& policy, const Node& node) {
  const bool runs_here =
      !policy.own_pod_name.empty() && (policy.own_node_name.empty() || policy.own_node_name == node.name);
  return {.evacuator = policy.self, .pod = runs_here ? policy.own_pod_namespace + "/" + policy.own_pod_name : ""};
}

// Every watcher of Nodes pays for each write, so news of what is left waits, the longer the older the drain. A mere
// count waits longest. A pod that is newly blocked waits least, or other evacuators would take this one for dead.
Time next_update(const Record& record, const Remaining& fresh) {
  const Remaining& stored = record.remaining;
  const bool only_counts = fresh.is_stalled == stored.is_stalled && stored.blockers.empty() && fresh.blockers.empty() &&
                           fresh.awaited == Awaited::Nothing;
  const bool blocks_another = fresh.is_stalled != stored.is_stalled || fresh.more_blockers > stored.more_blockers ||
                              std::ranges::any_of(fresh.blockers, [&](const Blocker& each) {
                                return std::ranges::count(stored.blockers, each.pod, &Blocker::pod) == 0;
                              });
  const Duration age = *record.remaining_as_of - record.progress.started.value_or(*record.remaining_as_of);
  return *record.remaining_as_of + std::clamp<Duration>(age / 4, only_counts ? 15s : 2s, blocks_another ? 5s : 30s);
}

void note_remaining(Record& record, const Remaining& fresh, Stage stage, RequeueClock& clock) {
  const bool is_known = fresh != Remaining{};
  if (stage != record.stage || (is_known && fresh != record.remaining &&
                                (!record.remaining_as_of || clock.reached_or_requeue(next_update(record, fresh))))) {
    record.remaining = fresh;
    record.remaining_as_of = is_known ? std::optional(clock.now()) : std::nullopt;
  }
}

void write_record(Plan& plan, Stage stage, const NodeOwner& claim, RequeueClock& clock) {
  Record& record = *plan.node.record;
  record.progress = plan.progress;
  // Where these flags call for nothing, a record of release 0.1 may still be in the hands of its agent.
  if (plan.resolved.causes.empty() && !record.terms) {
    return;
  }
  note_remaining(record, plan.remaining, stage, clock);
  record.claim = claim;
  record.terms = plan.resolved.terms;
  record.stage = stage;
}

// A drain that can wait moves no pod until it knows of every Pause and rule that might forbid that.
bool awaits_constraints(const Plan& plan, const NodeSnapshot& snapshot, RequeueClock& clock) {
  if (!plan.drains() || !snapshot.constraints) {
    return false;
  }
  const ResolvedTerms& resolved = plan.resolved;
  const Constraints& constraints = *snapshot.constraints;
  if (resolved.has_cloud_deadline && resolved.is_urgent) {
    return constraints.awaits_drain_rules &&
           !clock.reached_or_requeue(snapshot.draining_since.value_or(clock.now()) + rules_timeout);
  }
  if (constraints.knows_rules && (constraints.knows_pauses || resolved.has_cloud_deadline || resolved.ignores_pause)) {
    return false;
  }
  clock.reached_or_requeue(clock.now() + constraints_poll_interval);
  return true;
}

// The record must outlast the annotations, or a crash would leave them for good.
void plan_leave_by_removal(Plan& plan, const NodeSnapshot& snapshot) {
  if (plan.node.record && plan.node.record->has_annotated_pods && plan.resolved.held < Action::Drain) {
    plan.removes_leave_by = !snapshot.is_leave_by_removed;
    plan.node.record->has_annotated_pods = plan.removes_leave_by;
  }
}

// A controller that has found no successor may be the only one, so its pod stays for what nobody else would do.
bool needs_its_controller(const Plan& plan, RequeueClock& clock) {
  const ResolvedTerms& resolved = plan.resolved;
  // To bring the node back. Its pod goes through the reboot, and the kubelet starts it again.
  const bool comes_back = std::ranges::all_of(resolved.terms.causes, [&](const Cause& each) {
    return each.action < Action::Drain || plan.node.find_notice(each.notice)->kind == NoticeKind::Maintenance;
  });
  // To complete the hook. The drain then opens again, for that pod alone.
  const bool has_hook = std::ranges::any_of(
      resolved.causes, [](const Notice& each) { return each.source == source_name::queue && each.hook.is_open(); });
  return comes_back || (has_hook && !(resolved.known_deadline &&
                                      clock.reached_or_requeue(*resolved.known_deadline - deadline_margin)));
}

void evacuate(Plan& plan, const NodeSnapshot& snapshot, const EvacuatorPolicy& policy, const NodeOwner& claim,
              RequeueClock& clock) {
  plan.window.rules = pod_rules_of(plan.resolved.terms.rules, &claim, plan.node);
  plan.window.rules.evicts_evacuator = plan.window.rules.evicts_evacuator && !needs_its_controller(plan, clock);
  // An agent or a command that stands by reads no Pauses. A controller does, since it may release the machine.
  const bool reads_constraints = claim.evacuator.is(policy.self) || policy.self.role == Role::Controller;
  plan.holds_pods_back = (reads_constraints && awaits_constraints(plan, snapshot, clock)) || plan.resolved.is_paused;
  plan.makes_room_ahead =
      plan.resolved.terms.rules.make_room && !plan.drains() &&
      plan.node.has_notice(NoticeKind::RebalanceRecommendation) &&
      !(snapshot.constraints && (snapshot.constraints->pause || snapshot.constraints->unread_pauses));
  plan_leave_by_removal(plan, snapshot);
  const auto stage = run_stages({.snapshot = snapshot, .mark_style = policy.mark_style, .clock = clock}, plan);
  plan.stall_timer = detect_stall(snapshot, plan, policy.stalled_drain_timeout, clock);
  plan.remaining.is_stalled = plan.stall_timer.is_stalled && plan.remaining != Remaining{};
  if (stage && *stage < Stage::Restore && plan.node.record) {
    write_record(plan, *stage, claim, clock);
    if (!plan.resolved.causes.empty() && claim.evacuator.is(policy.self)) {
      record_history(plan, snapshot, *stage, clock.now());
    }
  }
  if (plan.drains()) {
    assert_that(plan.node.unschedulable, "a node that is drained is cordoned");
    const bool about_to_learn = plan.remaining.awaited == Awaited::VolumeList &&
                                !clock.reached_or_requeue(*plan.progress.pods_gone + volume_lookup_timeout);
    if (!about_to_learn) {
      set_drain_conditions(plan.node, plan.resolved.causes.front(), clock);
    }
    plan.events = progress_events(snapshot.progress, plan.progress, plan.window, describe(plan.remaining));
  }
  if (plan.stall_timer.is_stalled && !snapshot.stall_timer.is_stalled) {
    plan.events.push_back(stalled_event(policy.stalled_drain_timeout, describe(plan.remaining)));
  }
  mark_if_waiting(plan.node, !snapshot.extra_marks_refused, clock);
  set_terminating_condition(plan.node, clock);
  set_maintenance_condition(plan.node, clock);
  set_in_progress_condition(plan.node, clock);
}

DrainState drain_state_of(const Plan& plan, const NodeSnapshot& snapshot, const EvacuatorPolicy& policy,
                          RequeueClock& clock) {
  using enum DrainState::Phase;
  if (plan.resolved.waiting) {
    const bool is_repair = std::ranges::any_of(plan.node.notices, [](const Notice& each) {
      return each.is_active() && each.kind == NoticeKind::Repair && !each.cordon_only;
    });
    return {.phase = Waiting, .rank = *plan.resolved.waiting, .is_repair = is_repair};
  }
  const bool is_loading_constraints = plan.holds_pods_back && !plan.resolved.is_paused;
  // A person may drain a node during a pause, and that lets no paused deletion or repair go on.
  const bool is_paused =
      plan.holds_pods_back ||
      (!plan.resolved.has_cloud_deadline &&
       std::ranges::any_of(plan.resolved.causes, [](const Notice& each) { return each.paused_at.has_value(); }));
  if (plan.resolved.held == Action::Drain && !plan.progress.finished) {
    const bool had_time_to_evict =
        plan.drains() && !is_paused &&
        clock.reached_or_requeue(snapshot.draining_since.value_or(clock.now()) + time_to_stop_pods);
    return {.phase = Draining,
            .had_time_to_evict = had_time_to_evict,
            .is_out_of_time = had_time_to_evict && !plan.pods.has_unconsented_loss && plan.window.deadline &&
                              clock.reached_or_requeue(*plan.window.deadline),
            .has_asked_for_all_pods = plan.has_asked_for_all_pods && !is_paused,
            .is_stalled = plan.stall_timer.is_stalled,
            .is_paused = is_paused,
            .is_loading_constraints = is_loading_constraints,
            .blockers = plan.pods.count_blocked() == 0 ? "" : describe(plan.remaining)};
  }
  // A stored "finished" is not enough: pods may have come since, and a node can write its own record.
  const bool cleared =
      plan.drains() ? plan.pods.all_gone : policy.cordon_only && plan.resolved.terms.action == Action::Cordon;
  return {.phase = cleared ? Cleared : Idle, .is_paused = is_paused, .is_loading_constraints = is_loading_constraints};
}

Plan plan_once(const NodeOwner& claim, const NodeSnapshot& snapshot, const EvacuatorPolicy& policy, bool reopens,
               RequeueClock& clock) {
  Plan plan{.node = snapshot.node, .progress = snapshot.progress, .settling = snapshot.settling};
  adopt_labelled_cordon(plan.node);
  const bool is_guided = snapshot.constraints && claim.evacuator.is(policy.self);
  plan.resolved = resolve_terms(plan.node, policy,
                                {.admitted = snapshot.admitted,
                                 .hold = snapshot.hold,
                                 .is_restarted = snapshot.is_restarted,
                                 .reopens = reopens,
                                 .constraints = is_guided ? &*snapshot.constraints : nullptr},
                                clock);
  const bool in_doubt = is_marked_for_unreadable_notice(plan.node);
  plan.resolved.held = in_doubt ? Action::Drain : plan.resolved.held;
  if (!in_doubt || !plan.resolved.causes.empty()) {
    evacuate(plan, snapshot, policy, claim, clock);
  }
  plan.drain_state = drain_state_of(plan, snapshot, policy, clock);
  plan.drain_state.is_settling = plan.settling.holds_slot(clock);
  return plan;
}

// What the evacuator of that claim would do. Whether a finished drain reopens bears on its terms, but shows only once
// its pods have been planned.
Plan plan_under(const NodeOwner& claim, const NodeSnapshot& snapshot, const EvacuatorPolicy& policy,
                RequeueClock& clock) {
  Plan plan = plan_once(claim, snapshot, policy, false, clock);
  // That a deadline is spent is kept only on the Node, so the drain goes on reopening until that has been stored.
  const bool had_finished = snapshot.progress.finished || snapshot.node.progress().finished;
  const bool reopens = had_finished && plan.drains() && !plan.progress.finished;
  return reopens ? plan_once(claim, snapshot, policy, true, clock) : std::move(plan);
}

// Keeps of the plan only what it takes to follow the other's work.
void stand_by(Plan& plan, const NodeSnapshot& snapshot, const EvacuatorPolicy& policy, Time now) {
  if (snapshot.holder_liveness != Liveness::Alive) {
    for (const PodStep& step : plan.pods.steps) {
      plan.pods.awaited_budgets.try_emplace(step.pod->namespace_name);
    }
  }
  plan.pods.steps.clear();
  plan.pods.not_replaced.clear();
  plan.pods.words.clear();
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
}

}  // namespace

Plan plan(const NodeSnapshot& snapshot, const EvacuatorPolicy& policy, Time now) {
  RequeueClock clock(now);
  const NodeOwner own = claim_of(policy, snapshot.node);
  const NodeOwner* stored = snapshot.node.claim();
  const bool is_anothers = stored != nullptr && !stored->evacuator.is(policy.self);
  Plan plan = plan_under(is_anothers ? *stored : own, snapshot, policy, clock);
  TakeoverTimer watch = snapshot.takeover_timer;
  const Handover handover = decide_handover({.stored = snapshot.node,
                                             .holder = snapshot.holder(),
                                             .liveness = snapshot.holder_liveness,
                                             .workload = snapshot.workload ? &*snapshot.workload : nullptr,
                                             .wanted = plan.node,
                                             .resolved = plan.resolved,
                                             .window = plan.window,
                                             .pods = plan.pods},
                                            policy, watch, clock);
  if (handover == Handover::StandBy) {
    stand_by(plan, snapshot, policy, now);
  } else if (is_anothers) {
    plan = plan_under(own, snapshot, policy, clock);
  }
  plan.handover = handover;
  plan.takeover_timer = watch;
  if (snapshot.constraints && snapshot.constraints->next_change) {
    clock.reached_or_requeue(*snapshot.constraints->next_change);
  }
  plan.requeue_time = clock.next();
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
