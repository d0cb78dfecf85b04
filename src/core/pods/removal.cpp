#include "core/pods/removal.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/pods/pod_plan.hpp"

namespace lifeboat {
namespace {

// How long an eviction may go unanswered, past the last safe moment, before it counts as refused.
constexpr Duration eviction_timeout = 2s;

// After a request that has failed. The pauses shrink as the deadline nears, so that none of them outlasts it.
Duration longest_pause_in_race(const Attempts& attempts, const EvictionWindow& window) {
  const Duration left = window.soonest_end.value_or(attempts.answered) - attempts.answered;
  return left > 0s ? std::clamp<Duration>(left / 4, 250ms, 2s) : 2s;
}

}  // namespace

std::string state_of_budgets(const PodInputs& inputs) {
  if (!inputs.budgets) {
    return "";
  }
  std::string state = inputs.pod.ready ? "ready" : "unready";
  for (const Budget* budget : *inputs.budgets) {
    state += fmt::format(" {}@{}", budget->name, budget->resource_version);
  }
  return state;
}

void Removals::count_pending(const PodInputs& inputs) {
  const Attempts& eviction = inputs.history.eviction;
  // One that hangs must not keep the budget's room from the others. The server sees to it that only one gets it.
  if (eviction.pending && inputs.budgets && inputs.budgets->size() == 1 &&
      !(eviction.sent && clock_.reached_or_requeue(*eviction.sent + answer_timeout))) {
    ++disruptions_claimed_[inputs.budgets->front()];
  }
}

bool Removals::is_accepted(const PodInputs& inputs) {
  const auto suffices = [&](const Attempts& attempts) {
    const bool too_long = inputs.pod.deletion && grace_for(inputs.pod, window_, clock_.now()) < attempts.grace;
    return attempts.outcome == Outcome::Accepted && !too_long &&
           !clock_.reached_or_requeue((snapshot_.is_watch_behind ? clock_.now() : attempts.answered) + watched_retry);
  };
  return suffices(inputs.history.eviction) || suffices(inputs.history.of(Method::Delete));
}

std::optional<Method> Removals::next_request(const PodInputs& inputs, bool out_of_time) {
  const Attempts& deletion = inputs.history.of(Method::Delete);
  const bool passes_budget = passes_budget_at_once(inputs.pod, window_) &&
                             inputs.history.eviction.outcome == Outcome::RefusedByBudget && !deletion.pending &&
                             deletion.is_retry_due(10s, clock_);
  if (passes_budget || (out_of_time && is_deletion_due(inputs))) {
    return Method::Delete;
  }
  return !deletion.pending && is_eviction_due(inputs) ? std::optional(Method::Evict) : std::nullopt;
}

bool Removals::is_stalled(const Pod& pod) {
  clock_.reached_or_requeue(clock_.now() + 1s);  // Nothing tells when that begins.
  return snapshot_.stalled_namespaces.contains(pod.namespace_name);
}

bool Removals::is_deletion_due(const PodInputs& inputs) {
  const Attempts& eviction = inputs.history.eviction;
  const Attempts& deletion = inputs.history.of(Method::Delete);
  const auto forced_from = forcing_moment(inputs.pod, window_);
  if (!forced_from || !clock_.reached_or_requeue(*forced_from) || deletion.pending) {
    return false;
  }
  if (!eviction.sent) {
    // It is behind others that hang, and would fare no better.
    return eviction.pending && clock_.reached_or_requeue(*forced_from + eviction_timeout) && is_stalled(inputs.pod) &&
           deletion.is_retry_due(longest_pause_in_race(deletion, window_), clock_);
  }
  const bool refused = eviction.pending
                           ? clock_.reached_or_requeue(std::max(*eviction.sent, *forced_from) + eviction_timeout)
                           : eviction.was_refused() && eviction.answered >= *forced_from;
  return refused &&
         deletion.is_retry_due(deletion.was_refused() ? 10s : longest_pause_in_race(deletion, window_), clock_);
}

bool Removals::is_eviction_due(const PodInputs& inputs) {
  const Attempts& eviction = inputs.history.eviction;
  if (eviction.pending) {
    return false;
  }
  // Only a refusal that comes after the pod's moment justifies deleting it.
  const auto is_stale = [&](std::optional<Time> clock) {
    return clock && clock_.reached_or_requeue(*clock) && eviction.answered < clock;
  };
  if (eviction.outcome == Outcome::Accepted || is_stale(inputs.last_safe) ||
      is_stale(forcing_moment(inputs.pod, window_))) {
    return true;
  }
  if (eviction.outcome == Outcome::RefusedByBudget && inputs.budgets) {
    const bool changed = state_of_budgets(inputs) != inputs.history.budgets_seen;
    return (changed && claim_disruption(inputs.pod, *inputs.budgets)) ||
           clock_.reached_or_requeue(eviction.answered + watched_retry);
  }
  const bool racing = window_.soonest_end > clock_.now() && eviction.outcome == Outcome::Undecided;
  return eviction.is_retry_due(racing ? longest_pause_in_race(eviction, window_) : 5s, clock_);
}

// Only as many refused pods are retried as their budget has room for.
bool Removals::claim_disruption(const Pod& pod, const std::vector<const Budget*>& budgets) {
  if (budgets.size() != 1) {
    return budgets.empty();
  }
  const Budget* budget = budgets.front();
  return budget->exempts(pod) ||
         (budget->status_is_current && disruptions_claimed_[budget]++ < budget->disruptions_allowed);
}

}  // namespace lifeboat
