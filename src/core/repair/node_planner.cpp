#include "core/repair/node_planner.hpp"

#include <algorithm>

#include "core/base/assert.hpp"
#include "core/base/result.hpp"

namespace lifeboat {
namespace {

using Health = Diagnosis::Health;
using Phase = RepairDecision::Phase;

// An earlier leader may have asked for the step that it did not live to record. By then that would show.
constexpr Duration time_for_step_to_show = 2min;

void forget_step(Episode& episode) {
  episode.step.reset();
  episode.step_began.reset();
  episode.step_taken = false;
  episode.boot_id.clear();
}

}  // namespace

std::optional<RepairRequest> RepairPlanner::assess() {
  decision_ = {.candidate = &candidate_, .episode = node_.episode.copy()};
  if (const Notice* notice = active_repair_notice(node_); notice != nullptr && node_.episode) {
    decision_.notice = *notice;
    note_whether_step_was_taken();
  } else if (node_.episode) {
    forget_step(episode());
  }
  const Finding* finding = governing_finding();
  decision_.policy = finding != nullptr ? finding->policy : nullptr;
  if (decision_.notice && episode().step_taken && episode().step && traits_of(*episode().step).ends_machine) {
    decision_.phase = Phase::StepTaken;  // There is no way back, whatever the node or the policy says now.
  } else if (finding == nullptr) {
    decision_.episode.reset();
    decision_.notice.reset();
  } else if (is_healthy(finding->diagnosis)) {
    recover();
  } else {
    continue_episode(finding->diagnosis);
    if (decision_.notice) {
      decision_.notice->timeout = policy().drain_timeout;
      has_asked_ = !awaits_effect_of_step(finding->diagnosis);
      decision_.phase = Phase::StepTaken;
    } else {
      has_asked_ = finding->is_bad() && moment_.has_reached(due_by(finding->diagnosis));
    }
  }
  return has_asked_ ? std::optional(request(finding->diagnosis)) : std::nullopt;
}

RepairDecision RepairPlanner::decide(const std::optional<Hold>& hold) && {
  if (has_asked_) {
    decision_.hold = hold;
    decision_.phase = hold ? Phase::Held : Phase::Draining;
    if (hold && !episode().step_taken) {
      // Left to itself, the drain would delete pods at its deadline.
      decision_.notice.reset();
      forget_step(episode());
    } else if (!hold && !decision_.notice) {
      begin();
    } else if (!hold && candidate_.drain_state.lets_machine_go()) {
      take_next_step();
    }
  }
  return std::move(decision_);
}

bool RepairPlanner::has_rebooted() const {
  return node_.episode && !node_.boot_id.empty() && node_.boot_id != node_.episode->boot_id;
}

void RepairPlanner::note_whether_step_was_taken() {
  Episode& stored = episode();
  if (!stored.step || stored.step_taken) {
    return;
  }
  const StepTraits& step = traits_of(*stored.step);
  const bool shows = (step.boots_anew && has_rebooted()) ||
                     (step.ends_machine && candidate_.power == Power::Gone && candidate_.owner.provider.empty());
  if (candidate_.step_was_taken || shows) {
    stored.step_taken = true;
    stored.steps_used += step.ends_machine ? 0 : 1;
  }
}

// The policy under which repair has begun, or else the one that is due first.
const Finding* RepairPlanner::governing_finding() const {
  const Finding* of_episode = nullptr;
  const Finding* first_due = nullptr;
  for (const Finding& finding : findings_) {
    of_episode = node_.episode && finding.policy->name == node_.episode->policy ? &finding : of_episode;
    if (finding.is_bad() && (first_due == nullptr || due_by(finding.diagnosis) < due_by(first_due->diagnosis))) {
      first_due = &finding;
    }
  }
  return decision_.notice || first_due == nullptr ? of_episode : first_due;
}

Time RepairPlanner::due_by(const Diagnosis& diagnosis) const {
  return (decision_.episode ? decision_.episode->started : diagnosis.since) + diagnosis.toleration;
}

bool RepairPlanner::is_healthy(const Diagnosis& diagnosis) {
  // After a reboot, the other conditions say nothing until the kubelet is back.
  const bool was_rebooted =
      decision_.notice && episode().steps_used > 0 &&
      std::ranges::any_of(candidate_.owner.steps, [](RepairStep each) { return traits_of(each).boots_anew; });
  return diagnosis.health == Health::Healthy && (!was_rebooted || node_.readiness == Readiness::Ready);
}

void RepairPlanner::recover() {
  decision_.phase = Phase::Recovering;
  episode().healthy_since = episode().healthy_since.value_or(moment_.now());
  const bool is_stable = moment_.has_reached(*episode().healthy_since + policy().stable_period);
  const bool reboot_is_to_come =
      episode().step_taken && episode().step && traits_of(*episode().step).boots_anew && !has_rebooted();
  if (reboot_is_to_come && !is_stable) {
    decision_.phase = Phase::StepTaken;
    return;
  }
  decision_.notice.reset();
  decision_.ending = ending::recovered;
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
    decision_.episode = Episode{.started = diagnosis.since, .stored = node_.episode ? node_.episode->stored : ""};
  }
  if (episode().policy != policy().name) {
    episode().policy = policy().name;
    episode().steps_used = 0;
  }
  episode().healthy_since.reset();
  if (is_bad) {
    episode().condition = diagnosis.condition;
    decision_.due = due_by(diagnosis);
  }
}

bool RepairPlanner::awaits_effect_of_step(const Diagnosis& diagnosis) {
  // While the kubelet is away no condition may match, and the wait must not shrink for that.
  Duration longest = std::max(diagnosis.toleration, policy().stable_period);
  for (const BadCondition& each :
       policy().conditions.empty() ? candidate_.owner.default_conditions : policy().conditions) {
    const bool is_the_cause = fmt::format("{}={}", each.type, each.status) == episode().condition;
    longest = is_the_cause ? std::max(longest, each.toleration) : longest;
  }
  return episode().step_taken &&
         !moment_.has_reached(episode().step_began.value_or(Time{}) + policy().reboot_timeout.value_or(longest));
}

RepairRequest RepairPlanner::request(const Diagnosis& diagnosis) {
  using enum RepairRequest::State;
  RepairRequest asked{.node = &node_,
                      .owner = &candidate_.owner,
                      .state = candidate_.is_beginning ? Beginning : New,
                      .due = due_by(diagnosis),
                      .policy = policy().name,
                      .why_no_step_is_left = why_no_step_is_left()};
  for (const Finding& finding : findings_) {
    if (finding.is_bad() && finding.policy != &policy()) {
      asked.other_policies.push_back(finding.policy->name);
    }
  }
  if (decision_.notice) {
    asked.state = UnderWay;
  } else if (const auto backoff = replacement_backoff(policy(), candidate_.joined, episode())) {
    const Time until = std::max(asked.due, candidate_.joined) + *backoff;
    asked.backoff_until = moment_.has_reached(until) ? std::nullopt : std::optional(until);
  }
  return asked;
}

std::string RepairPlanner::why_no_step_is_left() {
  if (next_step(policy(), candidate_.owner, episode().steps_used, candidate_.power)) {
    return "";
  }
  if (episode().steps_used >= policy().steps.size()) {
    return fmt::format("every step of RepairPolicy {} has been tried", policy().name);
  }
  return fmt::format(fmt::runtime(traits_of(policy().steps.back()).impossible), candidate_.owner.machine);
}

void RepairPlanner::begin() {
  decision_.notice = {
      .kind = NoticeKind::Repair,
      .source = std::string(source_name::repair),
      .id = format_time(moment_.now()),
      .provider = candidate_.owner.provider,
      .description = fmt::format("RepairPolicy {} is repairing this node, for {} since {}", policy().name,
                                 episode().condition, format_whole_seconds(episode().started)),
      .timeout = policy().drain_timeout};
}

// A step is stored first, and ordered only by a later plan that finds it there.
void RepairPlanner::take_next_step() {
  const auto index = next_step(policy(), candidate_.owner, episode().steps_used, candidate_.power);
  assert_that(index.has_value(), "a repair with no step left is not admitted");
  const RepairStep step = policy().steps[*index];
  if (episode().step != step || episode().step_taken || !episode().step_began) {
    episode().steps_used = *index;
    episode().step = step;
    episode().step_began = moment_.now();
    episode().step_taken = false;
    episode().boot_id = node_.boot_id;
    return;
  }
  const Time began = *episode().step_began;
  if (traits_of(step).ends_machine || began >= candidate_.responsible_since ||
      moment_.has_reached(began + time_for_step_to_show)) {
    decision_.order = step;
  }
}

}  // namespace lifeboat
