#include "core/repair/node_planner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/admission/repair_holds.hpp"
#include "core/base/assert.hpp"
#include "core/repair/step_progress.hpp"

namespace lifeboat {
namespace {

using Health = Diagnosis::Health;
using Phase = RepairDecision::Phase;

bool was_restored_since(const Node& node, Time since) {
  return std::ranges::any_of(node.notices, [&](const Notice& each) {
    return each.source == source_name::repair && each.done_reason == ending::withdrawn && each.done >= since;
  });
}

}  // namespace

std::optional<RepairRequest> RepairPlanner::assess(const RepairView& view, const Outages& outages) {
  decision_ = {.candidate = &candidate_};
  if (const Episode* stored = candidate_.episode()) {
    decision_.episode = *stored;
    if (const Notice* notice = candidate_.notice()) {
      decision_.notice = *notice;
      note_whether_step_was_taken(episode(), candidate_, clock_.now());
    } else {
      forget_step(episode());
    }
  }
  const Finding* finding = governing_finding();
  decision_.policy = finding != nullptr ? finding->policy : nullptr;
  if (is_on_another_machine()) {
    start_over();
  } else if (decision_.notice && has_taken(episode(), &StepTraits::terminates)) {
    decision_.phase = Phase::StepTaken;  // There is no way back, whatever the node or the policy says now.
  } else if (finding == nullptr) {
    decision_.episode.reset();
    decision_.notice.reset();
  } else if (is_healthy(finding->diagnosis)) {
    recover();
  } else {
    continue_episode(finding->diagnosis);
    note_outages(view, outages, finding->diagnosis.toleration);
    if (decision_.notice) {
      has_asked_ = !awaits_effect_of_step(episode(), candidate_, policy(), finding->diagnosis.toleration, clock_);
      decision_.phase = Phase::StepTaken;
    } else {
      has_asked_ = finding->is_bad() && clock_.reached_or_requeue(due_by(finding->diagnosis));
    }
  }
  return has_asked_ ? std::optional(request(finding->diagnosis)) : std::nullopt;
}

RepairDecision RepairPlanner::decide(const std::optional<Hold>& hold) && {
  if (has_asked_ && hold) {
    obey(*hold);
  } else if (has_asked_) {
    go_on();
  }
  if (decision_.notice && decision_.policy != nullptr && !decision_.notice->cordon_only) {
    decision_.notice->timeout = policy().drain_timeout;
    decision_.notice->consent = Consent::to_all(policy().force);
  }
  // These stop nothing, since the step is tried again, but they are why the repair does not get on.
  if (const auto& step_object = candidate_.step_object;
      !decision_.hold && step_object && step_object->phase == StepObjectState::Phase::Podless) {
    decision_.hold = Hold{HoldReason::StepFailing, step_object->what + " has no pod, and its Events say why"};
  } else if (decision_.phase == Phase::Draining && !candidate_.failure.empty()) {
    decision_.hold = Hold{HoldReason::StepFailing, std::string(candidate_.failure)};
  }
  return std::move(decision_);
}

// The policy under which repair has begun, or else the one that is due first.
const Finding* RepairPlanner::governing_finding() const {
  const Finding* of_episode = nullptr;
  const Finding* first_due = nullptr;
  for (const Finding& finding : findings_) {
    of_episode = decision_.episode && finding.policy->name == decision_.episode->policy ? &finding : of_episode;
    if (finding.is_bad() && (first_due == nullptr || due_by(finding.diagnosis) < due_by(first_due->diagnosis))) {
      first_due = &finding;
    }
  }
  return decision_.notice || first_due == nullptr ? of_episode : first_due;
}

Time RepairPlanner::due_by(const Diagnosis& diagnosis) const {
  return (decision_.episode ? decision_.episode->started : diagnosis.since) + diagnosis.toleration;
}

// A Node can outlive its machine: a replacement takes over its name, or the instance returns from a warm pool.
bool RepairPlanner::is_on_another_machine() const {
  if (!decision_.episode) {
    return false;
  }
  const Episode& stored = *decision_.episode;
  const Ownership& owner = candidate_.owner;
  if (has_taken(stored, &StepTraits::terminates)) {
    return has_rebooted(node_, stored) && node_.readiness == Readiness::Ready && !owner.is_being_deleted;
  }
  return !stored.machine.empty() && !owner.identity.empty() && stored.machine != owner.identity;
}

// The conditions may still be the old machine's, so their times do not count.
void RepairPlanner::start_over() {
  decision_.phase = Phase::Recovering;
  decision_.notice.reset();
  decision_.ending = ending::returned;
  decision_.episode = Episode{.policy = episode().policy,
                              .condition = episode().condition,
                              .started = clock_.now(),
                              .seen = clock_.now(),
                              .machine = candidate_.owner.identity};
}

bool RepairPlanner::is_healthy(const Diagnosis& diagnosis) {
  // After a step that can restart the node, the other conditions say nothing until the kubelet is back.
  bool was_touched = false;
  const std::size_t used = decision_.notice ? std::min(episode().steps_used, policy().steps.size()) : 0;
  for (std::size_t index = 0; index < used; ++index) {
    was_touched =
        was_touched || (!traits_of(policy().steps[index].kind).only_marks &&
                        is_possible(policy(), index, {candidate_.owner, Power::On, candidate_.lacks_reboot_job}));
  }
  return diagnosis.health == Health::Healthy && (!was_touched || node_.readiness == Readiness::Ready);
}

void RepairPlanner::recover() {
  decision_.phase = Phase::Recovering;
  episode().healthy_since = episode().healthy_since.value_or(clock_.now());
  const bool is_stable = clock_.reached_or_requeue(*episode().healthy_since + policy().stable_period);
  const bool reboot_is_to_come = has_taken(episode(), &StepTraits::reboots) && !has_rebooted(node_, episode());
  if ((reboot_is_to_come && !is_stable) || is_job_at_work(episode(), candidate_, clock_)) {
    decision_.phase = Phase::StepTaken;
    return;
  }
  decision_.notice.reset();
  decision_.ending = ending::recovered;
  // A node that recovers while it is only cordoned or drained has used nothing up.
  if (has_taken(episode(), &StepTraits::only_marks) && episode().steps_used > 0) {
    --episode().steps_used;
  }
  forget_step(episode());
  if (is_stable) {
    decision_.episode.reset();
  }
}

void RepairPlanner::continue_episode(const Diagnosis& diagnosis) {
  const bool is_bad = diagnosis.health == Health::Bad;
  const auto healthy_since = decision_.episode ? episode().healthy_since : std::nullopt;
  // The last one can have ended while nobody led.
  const bool ended_unseen =
      !decision_.notice && is_bad && healthy_since && diagnosis.since >= *healthy_since + policy().stable_period;
  if (!decision_.episode || ended_unseen) {
    decision_.episode = Episode{.started = diagnosis.since, .seen = clock_.now()};
  }
  if (episode().policy != policy().name) {
    episode().policy = policy().name;
    episode().steps_used = 0;
  }
  if (episode().machine.empty() && episode().seen) {
    episode().machine = candidate_.owner.identity;
  }
  episode().is_withdrawn =
      !decision_.notice && (episode().is_withdrawn || was_restored_since(node_, episode().started));
  episode().healthy_since.reset();
  if (is_bad) {
    episode().condition = diagnosis.condition;
    decision_.due = due_by(diagnosis);
  }
}

void RepairPlanner::note_outages(const RepairView& view, const Outages& outages, Duration toleration) {
  const bool is_braked_now = std::ranges::any_of(findings_, [&](const Finding& each) {
    return (each.is_bad() || each.policy == &policy()) && is_short_circuited(node_, each.policy->name, view);
  });
  if (std::exchange(episode().is_short_circuited, is_braked_now) && !is_braked_now) {
    episode().grace_from = clock_.now();
  }
  if (const auto ended = outages.last_end(toleration); ended > episode().started) {
    episode().grace_from = std::max(episode().grace_from, ended);
  }
}

RepairRequest RepairPlanner::request(const Diagnosis& diagnosis) {
  using enum RepairRequest::State;
  next_ = next_step(policy(), episode().steps_used, candidate_.means());
  check_hold_ = hold_by_check(diagnosis.toleration);
  RepairRequest asked{.node = &node_,
                      .owner = &candidate_.owner,
                      .state = candidate_.is_beginning ? Beginning : New,
                      .due = due_by(diagnosis),
                      .policy = policy().name,
                      .without_step = hold_without_step(),
                      .by_check = check_hold_};
  for (const Finding& finding : findings_) {
    if (finding.is_bad() && finding.policy != &policy()) {
      asked.other_policies.push_back(finding.policy->name);
    }
  }
  if (const auto from = episode().grace_from; from && !clock_.reached_or_requeue(*from + diagnosis.toleration)) {
    asked.recovering_until = *from + diagnosis.toleration;
  }
  if (decision_.notice) {
    asked.state = UnderWay;
  } else if (const auto backoff = replacement_backoff(policy(), candidate_.joined, episode().started)) {
    const Time until = std::max(asked.due, candidate_.joined) + *backoff;
    asked.backoff_until = clock_.reached_or_requeue(until) ? std::nullopt : std::optional(until);
  }
  return asked;
}

std::optional<Hold> RepairPlanner::hold_without_step() {
  using enum HoldReason;
  const Ownership& owner = candidate_.owner;
  if (episode().is_withdrawn) {
    return Hold{NoStepLeft, "a person has restored the node, so it is left alone until it has been healthy again"};
  }
  if (next_) {
    return std::nullopt;
  }
  if (episode().steps_used >= policy().steps.size()) {
    return Hold{NoStepLeft, fmt::format("every step of RepairPolicy {} has been tried", policy().name)};
  }
  if (!traits_of(policy().steps.back().kind).terminates) {
    return Hold{NoStepLeft, "its machine is off, and the steps that are left need it running"};
  }
  if (!owner.obstacle.empty()) {
    return Hold{owner.provider.empty() ? NoSingleOwner : MachineUnconfirmed, owner.obstacle};
  }
  return Hold{NoStepLeft, "nothing would re-create " + owner.machine};
}

std::optional<Hold> RepairPlanner::hold_by_check(Duration toleration) {
  const StepCheck* check = candidate_.check;
  if (!next_ || check == nullptr || check->step != policy().steps[*next_].name()) {
    return std::nullopt;
  }
  const auto started = check->machine_started;
  if (check->hold || !episode().seen || started <= episode().seen || clock_.reached_or_requeue(*started + toleration)) {
    return check->hold;
  }
  return Hold{HoldReason::MachineUnconfirmed,
              fmt::format("{} has been started anew since it fell sick, so it has until {}", candidate_.owner.machine,
                          format_whole_seconds(*started + toleration))};
}

void RepairPlanner::obey(const Hold& hold) {
  decision_.hold = hold;
  decision_.phase = Phase::Held;
  const bool is_by_check = hold == check_hold_;
  decision_.to_check = is_by_check ? &policy().steps[*next_] : nullptr;
  // Left to itself, the drain would delete pods at its deadline. A Pause stops that clock.
  if (!episode().step_taken && !candidate_.is_paused && !(is_by_check && candidate_.check->is_transient)) {
    decision_.notice.reset();
    forget_step(episode());
  }
}

void RepairPlanner::go_on() {
  assert_that(next_.has_value(), "a repair with no step left is not admitted");
  const Step& step = policy().steps[*next_];
  if (!traits_of(step.kind).only_marks && (candidate_.check == nullptr || candidate_.check->step != step.name())) {
    decision_.to_check = &step;
    return;
  }
  if (policy().observes) {
    decision_.phase = Phase::Observed;
    return;
  }
  decision_.phase = Phase::Draining;
  const bool only_cordons = step.kind == StepKind::Cordon;
  // Once the reboot is stored, it may be why the node is not Ready.
  const bool is_stored = episode().step == step.kind && !episode().step_taken;
  const bool only_reboots = step.kind == StepKind::Reboot && node_.readiness == Readiness::Ready;
  if (!decision_.notice) {
    begin();
    decision_.notice->cordon_only = only_cordons;
    decision_.notice->only_reboots = only_reboots;
  } else if (decision_.notice->only_reboots != only_reboots && !is_stored) {
    decision_.notice->only_reboots = only_reboots;  // The drain goes by that before the step is taken.
  } else if (decision_.notice->cordon_only && !only_cordons) {
    decision_.notice->cordon_only = false;
    forget_step(episode());
  } else if (only_cordons ? decision_.notice->action >= Action::Cordon
                          : decision_.notice->action == Action::Drain && candidate_.drain_state.allows_termination()) {
    take_next_step(*next_);
  }
}

void RepairPlanner::begin() {
  decision_.notice = {
      .kind = NoticeKind::Repair,
      .source = std::string(source_name::repair),
      .id = format_time(clock_.now()),
      .provider = candidate_.owner.provider,
      .description = fmt::format("RepairPolicy {} is repairing this node, for {} since {}", policy().name,
                                 episode().condition, format_whole_seconds(episode().started))};
}

// A step is stored first, and ordered only by a later plan that finds it there.
void RepairPlanner::take_next_step(std::size_t index) {
  const Step& step = policy().steps[index];
  const StepTraits& traits = traits_of(step.kind);
  if (episode().step != step.kind || episode().action != step.action || episode().step_taken || !episode().step_began) {
    forget_step(episode());
    episode().steps_used = index;
    episode().step = step.kind;
    episode().action = step.action;
    episode().step_began = clock_.now();
    episode().boot_id = node_.boot_id;
    if (traits.only_marks) {
      mark_taken(episode(), clock_.now());
      decision_.phase = Phase::StepTaken;
    } else if (!traits.terminates) {
      episode().step_until = clock_.now() + step.timeout;
    }
    return;
  }
  // Only an owner's reboot does harm if it is asked for twice.
  const Time began = *episode().step_began;
  std::optional<Time> maybe_asked;
  if (candidate_.unanswered >= began) {
    maybe_asked = candidate_.unanswered;
  } else if (began < candidate_.responsible_since) {
    maybe_asked = candidate_.responsible_since;
  }
  if (!traits.reboots || !candidate_.owner.can_take(step.kind) || !maybe_asked ||
      clock_.reached_or_requeue(*maybe_asked + time_for_reboot_to_show)) {
    decision_.order = &step;
  }
}

}  // namespace lifeboat
