#include "core/stages/plan.hpp"

#include <algorithm>

#include "core/base/assert.hpp"
#include "core/report/announcements.hpp"
#include "core/stages/accounting.hpp"
#include "core/stages/conditions.hpp"
#include "core/stages/marks.hpp"
#include "core/stages/stages.hpp"

namespace lifeboat {
namespace {

// How long `Drained` waits for the first look at the volumes, so that a drain with none ends in a single step.
constexpr Duration volume_lookup_patience = 2s;
// Enough to evict, be refused, delete, and give a pod its shortest grace.
constexpr Duration time_to_stop_pods = 10s;

// Nothing tells when Pauses or rules that could not be read can be again.
constexpr Duration time_between_looks_at_guidance = 500ms;
// How long a drain waits for the DrainRules when the cloud will not. Only a process that has just started lacks them.
constexpr Duration rules_patience = 1s;

Claim claim_of(const Policy& policy, const Node& node) {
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

void note_remaining(Record& record, const Remaining& fresh, Stage stage, Moment& moment) {
  const bool is_known = fresh != Remaining{};
  if (stage != record.stage || (is_known && fresh != record.remaining &&
                                (!record.remaining_as_of || moment.has_reached(next_update(record, fresh))))) {
    record.remaining = fresh;
    record.remaining_as_of = is_known ? std::optional(moment.now()) : std::nullopt;
  }
}

void write_record(Plan& plan, Stage stage, const Claim& claim, Moment& moment) {
  Record& record = *plan.node.record;
  record.progress = plan.progress;
  // Where these flags call for nothing, a record of release 0.1 may still be in the hands of its agent.
  if (plan.verdict.causes.empty() && !record.terms) {
    return;
  }
  note_remaining(record, plan.remaining, stage, moment);
  record.claim = claim;
  record.terms = plan.verdict.terms;
  record.stage = stage;
}

// A drain that can wait moves no pod until it knows of every Pause and rule that might forbid that.
bool awaits_guidance(const Plan& plan, const Situation& situation, Moment& moment) {
  if (!plan.drains() || !situation.guidance) {
    return false;
  }
  const Verdict& verdict = plan.verdict;
  const Guidance& guidance = *situation.guidance;
  if (verdict.has_cloud_deadline && verdict.is_hurried) {
    return guidance.awaits_drain_rules &&
           !moment.has_reached(situation.draining_since.value_or(moment.now()) + rules_patience);
  }
  if (guidance.knows_rules && (guidance.knows_pauses || verdict.has_cloud_deadline || verdict.ignores_pause)) {
    return false;
  }
  moment.has_reached(moment.now() + time_between_looks_at_guidance);
  return true;
}

// The record must outlast the annotations, or a crash would leave them for good.
void follow_words(Plan& plan, const Situation& situation) {
  if (plan.node.record && plan.node.record->has_told_pods && plan.verdict.held < Action::Drain) {
    plan.takes_words_back = !situation.words_are_taken_back;
    plan.node.record->has_told_pods = plan.takes_words_back;
  }
}

// A controller that has found no successor may be the only one, so its pod stays for what nobody else would do.
bool needs_its_controller(const Plan& plan, Moment& moment) {
  const Verdict& verdict = plan.verdict;
  // To bring the node back. Its pod goes through the reboot, and the kubelet starts it again.
  const bool comes_back = std::ranges::all_of(verdict.terms.causes, [&](const Cause& each) {
    return each.action < Action::Drain || plan.node.find_notice(each.notice)->kind == NoticeKind::Maintenance;
  });
  // To complete the hook. The drain then opens again, for that pod alone.
  const bool has_hook = std::ranges::any_of(
      verdict.causes, [](const Notice& each) { return each.source == source_name::queue && each.hook.is_open(); });
  return comes_back ||
         (has_hook && !(verdict.known_deadline && moment.has_reached(*verdict.known_deadline - deadline_margin)));
}

void evacuate(Plan& plan, const Situation& situation, const Policy& policy, const Claim& claim, Moment& moment) {
  plan.window.rules = pod_rules_of(plan.verdict.terms.rules, &claim, plan.node);
  plan.window.rules.evicts_evacuator = plan.window.rules.evicts_evacuator && !needs_its_controller(plan, moment);
  // An agent or a command that stands by reads no Pauses. A controller does, since it may release the machine.
  const bool reads_guidance = claim.evacuator.is(policy.self) || policy.self.role == Role::Controller;
  plan.holds_pods_back = (reads_guidance && awaits_guidance(plan, situation, moment)) || plan.verdict.is_paused;
  plan.makes_room_ahead = plan.verdict.terms.rules.make_room && !plan.drains() &&
                          plan.node.has_notice(NoticeKind::RebalanceRecommendation) &&
                          !(situation.guidance && (situation.guidance->pause || situation.guidance->unread_pauses));
  follow_words(plan, situation);
  const auto stage = run_stages({.situation = situation, .mark_style = policy.mark_style, .moment = moment}, plan);
  plan.stall_watch = watch_for_stall(situation, plan, policy.stalled_drain_timeout, moment);
  plan.remaining.is_stalled = plan.stall_watch.is_stalled && plan.remaining != Remaining{};
  if (stage && *stage < Stage::Restore && plan.node.record) {
    write_record(plan, *stage, claim, moment);
    if (!plan.verdict.causes.empty() && claim.evacuator.is(policy.self)) {
      keep_account(plan, situation, *stage, moment.now());
    }
  }
  if (plan.drains()) {
    assert_that(plan.node.unschedulable, "a node that is drained is cordoned");
    const bool about_to_learn = plan.remaining.awaited == Awaited::VolumeList &&
                                !moment.has_reached(*plan.progress.pods_gone + volume_lookup_patience);
    if (!about_to_learn) {
      set_drain_conditions(plan.node, plan.verdict.causes.front(), moment);
    }
    plan.announcements = announce_progress(situation.progress, plan.progress, plan.window, describe(plan.remaining));
  }
  if (plan.stall_watch.is_stalled && !situation.stall_watch.is_stalled) {
    plan.announcements.push_back(announce_stalled(policy.stalled_drain_timeout, describe(plan.remaining)));
  }
  mark_if_waiting(plan.node, !situation.extra_marks_refused, moment);
  set_terminating_condition(plan.node, moment);
  set_maintenance_condition(plan.node, moment);
  set_in_progress_condition(plan.node, moment);
}

DrainState drain_state_of(const Plan& plan, const Situation& situation, const Policy& policy, Moment& moment) {
  using enum DrainState::Phase;
  if (plan.verdict.waiting) {
    const bool is_repair = std::ranges::any_of(plan.node.notices, [](const Notice& each) {
      return each.is_active() && each.kind == NoticeKind::Repair && !each.cordon_only;
    });
    return {.phase = Waiting, .rank = *plan.verdict.waiting, .is_repair = is_repair};
  }
  const bool is_uninformed = plan.holds_pods_back && !plan.verdict.is_paused;
  // A person may drain a node during a pause, and that lets no paused deletion or repair go on.
  const bool is_paused =
      plan.holds_pods_back ||
      (!plan.verdict.has_cloud_deadline &&
       std::ranges::any_of(plan.verdict.causes, [](const Notice& each) { return each.paused_at.has_value(); }));
  if (plan.verdict.held == Action::Drain && !plan.progress.finished) {
    const bool had_its_chance = plan.drains() && !is_paused &&
                                moment.has_reached(situation.draining_since.value_or(moment.now()) + time_to_stop_pods);
    return {.phase = Draining,
            .had_its_chance = had_its_chance,
            .is_out_of_time = had_its_chance && !plan.pods.has_unconsented_loss && plan.window.deadline &&
                              moment.has_reached(*plan.window.deadline),
            .has_asked_for_all_pods = plan.has_asked_for_all_pods && !is_paused,
            .is_stalled = plan.stall_watch.is_stalled,
            .is_paused = is_paused,
            .is_uninformed = is_uninformed,
            .blockers = plan.pods.count_blocked() == 0 ? "" : describe(plan.remaining)};
  }
  // A stored "finished" is not enough: pods may have come since, and a node can write its own record.
  const bool cleared =
      plan.drains() ? plan.pods.all_gone : policy.cordon_only && plan.verdict.terms.action == Action::Cordon;
  return {.phase = cleared ? Cleared : Idle, .is_paused = is_paused, .is_uninformed = is_uninformed};
}

Plan plan_once(const Claim& claim, const Situation& situation, const Policy& policy, bool reopens, Moment& moment) {
  Plan plan{.node = situation.node, .progress = situation.progress, .settling = situation.settling};
  adopt_labelled_cordon(plan.node);
  const bool is_guided = situation.guidance && claim.evacuator.is(policy.self);
  plan.verdict = decide_terms(plan.node, policy,
                              {.admitted = situation.admitted,
                               .hold = situation.hold,
                               .is_restarted = situation.is_restarted,
                               .reopens = reopens,
                               .guidance = is_guided ? &*situation.guidance : nullptr},
                              moment);
  const bool in_doubt = is_marked_for_unreadable_notice(plan.node);
  plan.verdict.held = in_doubt ? Action::Drain : plan.verdict.held;
  if (!in_doubt || !plan.verdict.causes.empty()) {
    evacuate(plan, situation, policy, claim, moment);
  }
  plan.drain_state = drain_state_of(plan, situation, policy, moment);
  plan.drain_state.is_settling = plan.settling.holds_slot(moment);
  return plan;
}

// What the evacuator of that claim would do. Whether a finished drain reopens bears on its terms, but shows only once
// its pods have been planned.
Plan plan_under(const Claim& claim, const Situation& situation, const Policy& policy, Moment& moment) {
  Plan plan = plan_once(claim, situation, policy, false, moment);
  // That a deadline is spent is kept only on the Node, so the drain goes on reopening until that has been stored.
  const bool had_finished = situation.progress.finished || situation.node.progress().finished;
  const bool reopens = had_finished && plan.drains() && !plan.progress.finished;
  return reopens ? plan_once(claim, situation, policy, true, moment) : std::move(plan);
}

// Keeps of the plan only what it takes to follow the other's work.
void stand_by(Plan& plan, const Situation& situation, const Policy& policy, Time now) {
  if (situation.holder_liveness != Liveness::Alive) {
    for (const PodStep& step : plan.pods.steps) {
      plan.pods.awaited_budgets.try_emplace(step.pod->namespace_name);
    }
  }
  plan.pods.steps.clear();
  plan.pods.not_replaced.clear();
  plan.pods.words.clear();
  plan.takes_words_back = false;
  plan.makes_room_ahead = false;
  plan.announcements.clear();
  plan.node = plan_report_only(situation.node, now).node;
  // A process that only cordons never takes a drain over, and the other may be long gone.
  const bool has_unanswered_notice = std::ranges::any_of(plan.verdict.causes, [&](const Notice& each) {
    return situation.node.find_notice(each.name)->action < Action::Cordon;
  });
  if (policy.cordon_only && has_unanswered_notice && plan.node.record) {
    add_cordon(plan.node);
  }
}

}  // namespace

Plan plan(const Situation& situation, const Policy& policy, Time now) {
  Moment moment(now);
  const Claim own = claim_of(policy, situation.node);
  const Claim* stored = situation.node.claim();
  const bool is_anothers = stored != nullptr && !stored->evacuator.is(policy.self);
  Plan plan = plan_under(is_anothers ? *stored : own, situation, policy, moment);
  HolderWatch watch = situation.holder_watch;
  const Handover handover = decide_handover({.stored = situation.node,
                                             .holder = situation.holder(),
                                             .liveness = situation.holder_liveness,
                                             .workload = situation.workload ? &*situation.workload : nullptr,
                                             .wanted = plan.node,
                                             .verdict = plan.verdict,
                                             .window = plan.window,
                                             .pods = plan.pods},
                                            policy, watch, moment);
  if (handover == Handover::StandBy) {
    stand_by(plan, situation, policy, now);
  } else if (is_anothers) {
    plan = plan_under(own, situation, policy, moment);
  }
  plan.handover = handover;
  plan.holder_watch = watch;
  if (situation.guidance && situation.guidance->next_change) {
    moment.has_reached(*situation.guidance->next_change);
  }
  plan.look_again = moment.next();
  return plan;
}

Plan plan_report_only(const Node& node, Time now) {
  Moment moment(now);
  Plan plan{.node = node, .progress = node.progress()};
  if (!is_marked_for_unreadable_notice(node)) {
    set_terminating_condition(plan.node, moment);
  }
  plan.look_again = moment.next();
  return plan;
}

}  // namespace lifeboat
