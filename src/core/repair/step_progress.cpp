#include "core/repair/step_progress.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lifeboat {
namespace {

using enum StepObjectState::Phase;

StepObjectState step_object_of(const RepairCandidate& candidate) {
  return candidate.step_object.copy().value_or(StepObjectState{});
}

// While the kubelet is away no condition may match, and the wait must not shrink for that.
Duration time_to_help(const Episode& episode, const RepairCandidate& candidate, const RepairPolicy& policy,
                      Duration toleration) {
  Duration longest = std::max(toleration, policy.stable_period);
  for (const BadCondition& each : policy.conditions.empty() ? candidate.owner.default_conditions : policy.conditions) {
    const bool is_the_cause = !each.matches_reason && fmt::format("{}={}", each.type, each.status) == episode.condition;
    longest = is_the_cause ? std::max(longest, each.toleration) : longest;
  }
  return longest;
}

Time end_of_step(const Episode& episode, const RepairCandidate& candidate, const RepairPolicy& policy,
                 Duration toleration) {
  const Time taken = episode.step_taken_at.value_or(episode.step_began.value_or(Time{}));
  const Duration timeout = time_to_help(episode, candidate, policy, toleration);
  if (!has_taken(episode, &StepTraits::is_action)) {
    // A reboot can well kill its own Job, so that says nothing.
    return taken + (has_taken(episode, &StepTraits::reboots) ? policy.reboot_timeout.value_or(timeout) : timeout);
  }
  const auto step = std::ranges::find(policy.steps, episode.action, &Step::action);
  const Time limit = taken + (step != policy.steps.end() ? *step : Step{}).timeout;
  const StepObjectState step_object = step_object_of(candidate);
  if (step_object.phase == Failed) {
    return taken;
  }
  const bool job_is_done = step_object.phase == Succeeded && episode.step == StepKind::Job;
  return job_is_done ? std::min(std::max(step_object.ended.value_or(taken), taken) + timeout, limit) : limit;
}

}  // namespace

void forget_step(Episode& episode) {
  episode.step.reset();
  episode.action.clear();
  episode.step_began.reset();
  episode.step_taken = false;
  episode.step_taken_at.reset();
  episode.step_until.reset();
  episode.boot_id.clear();
}

void mark_taken(Episode& episode, Time now) {
  episode.step_taken = true;
  episode.step_taken_at = now;
  episode.steps_used += has_taken(episode, &StepTraits::terminates) ? 0 : 1;
}

bool has_taken(const Episode& episode, bool StepTraits::* trait) {
  return episode.step_taken && episode.step && traits_of(*episode.step).*trait;
}

bool has_rebooted(const Node& node, const Episode& episode) {
  return !node.boot_id.empty() && node.boot_id != episode.boot_id;
}

void note_whether_step_was_taken(Episode& episode, const RepairCandidate& candidate, Time now) {
  if (!episode.step || episode.step_taken) {
    return;
  }
  const StepTraits& step = traits_of(*episode.step);
  const bool shows = candidate.step_object || (step.reboots && has_rebooted(*candidate.node, episode)) ||
                     (step.terminates && candidate.power == Power::Gone && candidate.owner.provider.empty());
  if (candidate.step_was_taken || shows) {
    mark_taken(episode, now);
  }
}

bool is_job_at_work(const Episode& episode, const RepairCandidate& candidate, RequeueClock& clock) {
  const StepObjectState::Phase phase = step_object_of(candidate).phase;
  return episode.step_taken && episode.step == StepKind::Job && (phase == Running || phase == Podless) &&
         episode.step_until && !clock.reached_or_requeue(*episode.step_until);
}

bool awaits_effect_of_step(Episode& episode, const RepairCandidate& candidate, const RepairPolicy& policy,
                           Duration toleration, RequeueClock& clock) {
  if (!episode.step_taken) {
    return false;
  }
  if (has_taken(episode, &StepTraits::only_marks) && episode.steps_used >= policy.steps.size()) {
    return true;
  }
  episode.step_until = end_of_step(episode, candidate, policy, toleration);
  if (!clock.reached_or_requeue(*episode.step_until)) {
    return true;
  }
  // It has not been tried, so the next step has no turn yet.
  if (step_object_of(candidate).phase == Podless && episode.steps_used > 0) {
    --episode.steps_used;
    forget_step(episode);
  }
  return false;
}

}  // namespace lifeboat
