#include "core/model/repair_policy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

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

bool RepairPolicy::selects(const Node& node) const { return spec_error.empty() && node.labels.match(selector); }

Diagnosis diagnose(const Node& node, std::span<const BadCondition> conditions, Time now) {
  using enum Diagnosis::Health;
  Diagnosis diagnosis{.since = now};
  for (const BadCondition& bad : conditions) {
    const auto found = std::ranges::find(node.health, bad.type, &HealthCondition::type);
    if (found == node.health.end()) {
      continue;
    }
    if (found->status == bad.status && (!bad.matches_reason || bad.matches_reason(found->reason))) {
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

bool is_possible(const RepairPolicy& policy, std::size_t index, const StepCapabilities& capabilities) {
  const StepKind step = policy.steps[index].kind;
  const StepTraits& traits = traits_of(step);
  const bool needs_kubelet = traits.needs_power && !capabilities.owner.can_take(step);
  if ((traits.needs_power && is_off(capabilities.power)) || (needs_kubelet && capabilities.is_unreachable)) {
    return false;
  }
  if (traits.terminates) {
    return capabilities.owner.can_take(step);
  }
  // Where reboots by Job have not been set up, [Reboot, Replace] means what it did before there were any.
  const auto rest = policy.steps | std::views::drop(index);
  const auto other = std::ranges::find_if(rest, [&](const Step& each) { return each.kind != step; });
  const bool goes_on_to_replace =
      other != rest.end() && traits_of(other->kind).terminates && capabilities.owner.can_take(other->kind);
  return !traits.reboots || capabilities.owner.can_take(step) || !capabilities.lacks_reboot_job || !goes_on_to_replace;
}

std::optional<std::size_t> next_step(const RepairPolicy& policy, std::size_t used,
                                     const StepCapabilities& capabilities) {
  for (std::size_t index = used; index < policy.steps.size(); ++index) {
    if (is_possible(policy, index, capabilities)) {
      return index;
    }
  }
  return std::nullopt;
}

std::optional<Duration> replacement_backoff(const RepairPolicy& policy, Time joined, Time unhealthy_since) {
  const auto& replacements = policy.replacements;
  if (!replacements || joined <= replacements->first || joined > replacements->last + probation ||
      unhealthy_since > joined + probation) {
    return std::nullopt;
  }
  return std::min(first_backoff * (std::int64_t{1} << (2 * std::min(replacements->failures, 8UZ))), longest_backoff);
}

ReplacementHistory history_after_replacing(const RepairPolicy& policy, Time joined, Time unhealthy_since,
                                           std::size_t control_planes, Time now) {
  const bool failed = replacement_backoff(policy, joined, unhealthy_since).has_value();
  if (!policy.replacements || (!failed && now > policy.replacements->last + longest_backoff)) {
    return {.first = now, .last = now, .control_planes = control_planes};
  }
  return {.first = policy.replacements->first,
          .last = now,
          .failures = policy.replacements->failures + (failed ? 1 : 0),
          .control_planes = std::max(control_planes, policy.replacements->control_planes)};
}

// Not for good, since a control plane can be made smaller on purpose.
std::size_t control_planes_expected(const RepairPolicy& policy, Time now) {
  return policy.replacements && now <= policy.replacements->last + longest_backoff ? policy.replacements->control_planes
                                                                                   : 0;
}

}  // namespace lifeboat
