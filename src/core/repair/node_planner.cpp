#include "core/repair/node_planner.hpp"

#include <fmt/core.h>

#include "core/base/find.hpp"
#include "core/notices/fencing.hpp"
#include "core/operation/verification.hpp"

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
  if (const Operation* stored = candidate_.repair()) {
    decision_.repair = *stored;
    // The notice is what holds the node, and a person can remove it.
    if (const Notice* notice = candidate_.notice()) {
      decision_.notice = *notice;
      repair().phase = std::max(repair().phase, Operation::Phase::Draining);
      note_if_taken(repair(), node_, candidate_.steps, clock_.now());
      note_fence();
    } else {
      repair().forget_step(Operation::Phase::Pending);
    }
  }
  const Finding* finding = governing_finding();
  decision_.policy = finding != nullptr ? finding->policy : nullptr;

  if (is_on_another_machine()) {
    start_over();
  } else if (decision_.notice && repair().has_taken(&StepTraits::terminates)) {
    decision_.phase = Phase::StepTaken;  // There is no way back, whatever the node or the policy says now.
  } else if (finding == nullptr) {
    decision_.repair.reset();
    decision_.notice.reset();
  } else if (is_healthy(finding->diagnosis)) {
    recover();
  } else {
    stay_unhealthy(finding->diagnosis);
    note_outages(view, outages, finding->diagnosis.toleration);
    next_ = next_step(policy(), repair().steps_used, candidate_.capabilities());
    if (decision_.notice) {
      if (repair().is_at_steps() && repair().step->is_taken) {
        repair().until = end_of_step(finding->diagnosis.toleration);
      }
      has_asked_ = advance(false) == OperationAction::AskAdmission;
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
  if (const StepStatus& steps = candidate_.steps;
      !decision_.hold && steps.object_phase() == StepObjectState::Phase::Podless) {
    decision_.hold =
        Hold{HoldReason::StepFailing, steps.object->what + " has no pod that can run, and its Events say why"};
  } else if (decision_.phase == Phase::Draining && !steps.error.empty()) {
    decision_.hold = Hold{HoldReason::StepFailing, steps.error};
  }
  return std::move(decision_);
}

OperationAction RepairPlanner::advance(bool is_admitted) {
  return plan_operation(repair(),
                        {.node = node_,
                         .notice = &*decision_.notice,
                         .drain = candidate_.drain_state,
                         .status = candidate_.steps,
                         .next_step = next_ ? &policy().steps[*next_] : nullptr,
                         .next_index = next_.value_or(0),
                         .step_count = policy().steps.size(),
                         .is_admitted = is_admitted},
                        clock_);
}

// Until then the step that has been taken may yet cure the node.
Time RepairPlanner::end_of_step(Duration toleration) {
  // While the kubelet is away no condition may match, and the wait must not shrink for that.
  Duration time_to_help = std::max(toleration, policy().stable_period);
  for (const BadCondition& each :
       policy().conditions.empty() ? candidate_.owner.default_conditions : policy().conditions) {
    if (!each.matches_reason && fmt::format("{}={}", each.type, each.status) == unhealthy().condition) {
      time_to_help = std::max(time_to_help, each.toleration);
    }
  }
  const StepAttempt& step = *repair().step;
  const Time taken = step.taken_at.value_or(step.began);
  if (!step.traits().is_action) {
    return taken + (step.traits().reboots ? policy().reboot_timeout.value_or(time_to_help) : time_to_help);
  }
  const Step* action = find_pointer(policy().steps, [&](const Step& each) { return each.action == step.name; });
  const Time limit = taken + (action != nullptr ? *action : Step{}).timeout;
  const StepObjectState object = candidate_.steps.object.copy().value_or(StepObjectState{});
  if (object.phase == StepObjectState::Phase::Failed) {
    return taken;
  }
  const bool is_job_done = object.phase == StepObjectState::Phase::Succeeded && step.traits().is_job;
  return is_job_done ? std::min(std::max(object.ended.value_or(taken), taken) + time_to_help, limit) : limit;
}

// The policy under which the repair has begun, or else the one that is due first.
const Finding* RepairPlanner::governing_finding() const {
  const Finding* of_repair = find_pointer(findings_, [&](const Finding& each) {
    return decision_.repair && each.policy->name == decision_.repair->spec_name;
  });
  const Finding* first_due = nullptr;
  for (const Finding& finding : findings_) {
    if (finding.is_bad() && (first_due == nullptr || due_by(finding.diagnosis) < due_by(first_due->diagnosis))) {
      first_due = &finding;
    }
  }
  return decision_.notice || first_due == nullptr ? of_repair : first_due;
}

Time RepairPlanner::due_by(const Diagnosis& diagnosis) const {
  return (decision_.repair ? decision_.repair->began : diagnosis.since) + diagnosis.toleration;
}

// A Node can outlive its machine: a replacement takes over its name, or the instance returns from a warm pool.
bool RepairPlanner::is_on_another_machine() const {
  if (!decision_.repair) {
    return false;
  }
  const Operation& stored = *decision_.repair;
  const Ownership& owner = candidate_.owner;
  if (stored.has_taken(&StepTraits::terminates)) {
    return is_back(node_, stored) && !owner.is_being_deleted;
  }
  return !stored.unhealthy.machine.empty() && !owner.identity.empty() && stored.unhealthy.machine != owner.identity;
}

// The conditions may still be the old machine's, so their times do not count.
void RepairPlanner::start_over() {
  decision_.phase = Phase::Recovering;
  decision_.notice.reset();
  decision_.ending = ending::returned;
  decision_.repair = Operation{
      .spec_name = repair().spec_name,
      .began = clock_.now(),
      .unhealthy = {.condition = unhealthy().condition, .seen = clock_.now(), .machine = candidate_.owner.identity}};
}

bool RepairPlanner::is_healthy(const Diagnosis& diagnosis) {
  // After a step that can restart the node, the other conditions say nothing until the kubelet is back.
  const bool was_touched =
      decision_.notice &&
      (repair().is_touched || (repair().step && repair().step->is_taken && !repair().step->traits().only_marks));
  return diagnosis.health == Health::Healthy && !decision_.fence && !node_.is_fenced() &&
         (!was_touched || node_.readiness == Readiness::Ready);
}

// A machine that is on a new boot already has been switched on again, and runs none of its old containers.
void RepairPlanner::note_fence() {
  if (repair().has_taken(&StepTraits::fences) && !has_new_boot(node_, *repair().step) &&
      candidate_.steps.object_phase() == StepObjectState::Phase::Succeeded) {
    decision_.fence = fence_notice(format_time(repair().step->began),
                                   candidate_.steps.object->what + " has switched this node's machine off");
    decision_.fence->boot_id = repair().step->boot_id;
  }
}

bool RepairPlanner::is_step_at_work(bool is_stable) {
  using enum StepObjectState::Phase;
  if (repair().has_taken(&StepTraits::reboots) && !has_new_boot(node_, *repair().step)) {
    return !is_stable;
  }
  if (!repair().is_at_steps() || !repair().step->is_taken || repair().step->traits().only_marks) {
    return false;
  }
  const StepObjectState::Phase job = candidate_.steps.object_phase();
  const std::string why = why_not_verified(repair(), node_, candidate_.steps, clock_);
  repair().waiting_for = why.empty() ? "" : "it " + why;
  // A pod that does not come back is no reason for a harsher step, so at the step's end the node is restored anyway.
  return (!why.empty() || (repair().step->traits().is_job && job != Succeeded && job != Failed)) && repair().until &&
         !clock_.reached_or_requeue(*repair().until);
}

// Nothing has been done that could have cured the node, so its detector may only have restarted.
void RepairPlanner::keep_cordoned_until_stable() {
  if (!repair().has_taken(&StepTraits::only_marks)) {
    repair().forget_step(Operation::Phase::Draining);
    decision_.notice->cordon_only = true;
    decision_.notice->timeout.reset();
  }
}

void RepairPlanner::recover() {
  decision_.phase = Phase::Recovering;
  // A time that a wrong clock has stored would keep the repair until then.
  if (unhealthy().healthy_since.value_or(Time::max()) > clock_.now() + (2 * unnoticed_skew)) {
    unhealthy().healthy_since = clock_.now();
  }
  const bool is_stable = clock_.reached_or_requeue(*unhealthy().healthy_since + policy().stable_period);
  if (is_step_at_work(is_stable)) {
    decision_.phase = Phase::StepTaken;
    return;
  }
  if (!is_stable && !repair().is_touched && decision_.notice && decision_.notice->action >= Action::Cordon) {
    keep_cordoned_until_stable();
    return;
  }
  repair().waiting_for.clear();
  decision_.notice.reset();
  decision_.ending = ending::recovered;
  // A node that recovers while it is only cordoned or drained has used nothing up.
  if (repair().has_taken(&StepTraits::only_marks) && repair().steps_used > 0) {
    --repair().steps_used;
  }
  repair().forget_step(Operation::Phase::Pending);
  if (is_stable) {
    decision_.repair.reset();
  }
}

void RepairPlanner::stay_unhealthy(const Diagnosis& diagnosis) {
  const bool is_bad = diagnosis.health == Health::Bad;
  const auto healthy_since = decision_.repair ? unhealthy().healthy_since : std::nullopt;
  // The node can have been healthy for long enough while no controller led.
  const bool ended_unseen =
      !decision_.notice && is_bad && healthy_since && diagnosis.since >= *healthy_since + policy().stable_period;
  if (!decision_.repair || ended_unseen) {
    decision_.repair = Operation{.began = diagnosis.since, .unhealthy = {.seen = clock_.now()}};
  }
  if (repair().spec_name != policy().name) {
    repair().spec_name = policy().name;
    repair().steps_used = 0;
  }
  if (unhealthy().machine.empty() && unhealthy().seen) {
    unhealthy().machine = candidate_.owner.identity;
  }
  unhealthy().is_withdrawn =
      !decision_.notice && (unhealthy().is_withdrawn || was_restored_since(node_, repair().began));
  unhealthy().healthy_since.reset();
  if (is_bad) {
    unhealthy().condition = diagnosis.condition;
    decision_.due = due_by(diagnosis);
  }
}

void RepairPlanner::note_outages(const RepairView& view, const Outages& outages, Duration toleration) {
  const bool is_short_circuited_now = std::ranges::any_of(findings_, [&](const Finding& each) {
    return (each.is_bad() || each.policy == &policy()) && is_short_circuited(node_, each.policy->name, view);
  });
  if (std::exchange(unhealthy().is_short_circuited, is_short_circuited_now) && !is_short_circuited_now) {
    unhealthy().grace_from = clock_.now();
  }
  if (const auto ended = outages.last_end(toleration); ended > repair().began) {
    unhealthy().grace_from = std::max(unhealthy().grace_from, ended);
  }
}

RepairRequest RepairPlanner::request(const Diagnosis& diagnosis) {
  using enum RepairRequest::State;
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
  if (const auto from = unhealthy().grace_from) {
    asked.recovering_until = clock_.if_ahead(*from + diagnosis.toleration);
  }
  if (decision_.notice) {
    asked.state = repair().is_under_way() ? UnderWay : New;
  } else if (const auto backoff = replacement_backoff(policy(), candidate_.joined, repair().began)) {
    asked.backoff_until = clock_.if_ahead(std::max(asked.due, candidate_.joined) + *backoff);
  }
  return asked;
}

std::optional<Hold> RepairPlanner::hold_without_step() {
  using enum HoldReason;
  const Ownership& owner = candidate_.owner;
  if (unhealthy().is_withdrawn) {
    return Hold{NoStepLeft, "a person has restored the node, so it is left alone until it has been healthy again"};
  }
  if (next_) {
    return std::nullopt;
  }
  if (repair().steps_used >= policy().steps.size()) {
    return Hold{NoStepLeft, fmt::format("every step of RepairPolicy {} has been tried", policy().name)};
  }
  if (!traits_of(policy().steps.back().kind).terminates) {
    return Hold{NoStepLeft, is_off(candidate_.power)
                                ? "its machine is off, and the steps that are left need it running"
                                : "its kubelet is silent, and the steps that are left need it to run a Job"};
  }
  if (!owner.obstacle.empty()) {
    return Hold{owner.provider.empty() ? NoSingleOwner : MachineUnconfirmed, owner.obstacle};
  }
  return Hold{NoStepLeft, "nothing would re-create " + owner.machine};
}

std::optional<Hold> RepairPlanner::hold_by_check(Duration toleration) {
  const StepCheck* check = candidate_.steps.check;
  if (!next_ || check == nullptr || check->step != policy().steps[*next_].name()) {
    return std::nullopt;
  }
  const auto started = check->machine_started;
  if (check->hold || !unhealthy().seen || started <= unhealthy().seen ||
      clock_.reached_or_requeue(*started + toleration)) {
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
  if (!(repair().step && repair().step->is_taken) && !candidate_.is_paused &&
      !(is_by_check && candidate_.steps.check->is_transient)) {
    decision_.notice.reset();
    repair().forget_step(Operation::Phase::Pending);
  }
}

// Makes the notice ask for the drain that the next step needs, and then lets the operation go on to that step.
void RepairPlanner::go_on() {
  assert_that(next_.has_value(), "a repair with no step left is not admitted");
  const Step& step = policy().steps[*next_];
  if (const StepCheck* check = candidate_.steps.check;
      !traits_of(step.kind).only_marks && (check == nullptr || check->step != step.name())) {
    decision_.to_check = &step;
    return;
  }
  decision_.phase = policy().observes ? Phase::Observed : Phase::Draining;
  if (policy().observes) {
    return;
  }
  const bool only_cordons = step.kind == StepKind::Cordon;
  const bool only_reboots = step.kind == StepKind::Reboot && node_.readiness == Readiness::Ready;
  // Once the reboot is stored, it may be why the node is not Ready.
  const bool is_stored = repair().step && repair().step->kind == step.kind && !repair().step->is_taken;
  if (!decision_.notice) {
    repair().phase = Operation::Phase::Draining;
    decision_.notice = {
        .kind = NoticeKind::Repair,
        .source = std::string(source_name::repair),
        .id = format_time(clock_.now()),
        .provider = candidate_.owner.provider,
        .description = fmt::format("RepairPolicy {} is repairing this node, for {} since {}", policy().name,
                                   unhealthy().condition, format_whole_seconds(repair().began)),
        .only_reboots = only_reboots,
        .cordon_only = only_cordons};
  } else if (decision_.notice->only_reboots != only_reboots && !is_stored) {
    decision_.notice->only_reboots = only_reboots;
  } else if (decision_.notice->cordon_only && !only_cordons) {
    decision_.notice->cordon_only = false;
    repair().forget_step(Operation::Phase::Draining);
  } else if (advance(true) == OperationAction::TakeStep) {
    decision_.step_to_take = &step;
  } else if (repair().has_taken(&StepTraits::only_marks) && repair().step->began == clock_.now()) {
    decision_.phase = Phase::StepTaken;
  }
}

}  // namespace lifeboat
