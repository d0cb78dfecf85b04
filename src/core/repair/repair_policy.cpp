#include "core/repair/repair_policy.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lifeboat {
namespace {

// A node counts as a replacement if it joins within this of one, and as failed if it goes bad within this of joining.
constexpr Duration probation = 1h;
constexpr Duration first_backoff = 30s;
constexpr Duration longest_backoff = 6h;

// Some agents write Go's zero time, and some nodes' clocks are far ahead.
Time believed(Time reported, Time now) {
  return reported > Time{} && reported <= now + unnoticed_skew ? reported : now;
}

}  // namespace

bool RepairPolicy::selects(const Node& node) const { return mistake.empty() && node.labels.match(selector); }

Diagnosis diagnose(const Node& node, std::span<const BadCondition> conditions, Time now) {
  using enum Diagnosis::Health;
  Diagnosis diagnosis{.since = now};
  for (const BadCondition& bad : conditions) {
    const auto found = std::ranges::find(node.health, bad.type, &HealthCondition::type);
    if (found == node.health.end()) {
      continue;
    }
    if (found->status == bad.status) {
      if (diagnosis.health != Bad || bad.toleration < diagnosis.toleration) {
        diagnosis.condition = fmt::format("{}={}", bad.type, bad.status);
        diagnosis.toleration = bad.toleration;
      }
      const Time since = believed(found->since, now);
      diagnosis.since = diagnosis.health == Bad ? std::min(diagnosis.since, since) : since;
      diagnosis.health = Bad;
    } else if (found->status == "Unknown" || (bad.type == "Ready" && found->status != "True")) {
      diagnosis.health = std::max(diagnosis.health, Doubtful);
    }
  }
  return diagnosis;
}

std::optional<std::size_t> next_step(const RepairPolicy& policy, const Ownership& owner, std::size_t used,
                                     Power power) {
  for (std::size_t index = used; index < policy.steps.size(); ++index) {
    const RepairStep step = policy.steps[index];
    const bool is_off = power == Power::Off || power == Power::Gone;
    if (owner.can_take(step) && !(is_off && traits_of(step).boots_anew)) {
      return index;
    }
  }
  return std::nullopt;
}

std::optional<Duration> replacement_backoff(const RepairPolicy& policy, Time joined, const Episode& episode) {
  const auto& streak = policy.streak;
  if (!streak || joined <= streak->first || joined > streak->last + probation || episode.started > joined + probation) {
    return std::nullopt;
  }
  return std::min(first_backoff * (std::int64_t{1} << (2 * std::min(streak->failures, 8UZ))), longest_backoff);
}

Streak streak_after_replacing(const RepairPolicy& policy, Time joined, const Episode& episode, Time now) {
  const bool failed = replacement_backoff(policy, joined, episode).has_value();
  if (!policy.streak || (!failed && now > policy.streak->last + longest_backoff)) {
    return {.first = now, .last = now};
  }
  return {.first = policy.streak->first, .last = now, .failures = policy.streak->failures + (failed ? 1 : 0)};
}

}  // namespace lifeboat
