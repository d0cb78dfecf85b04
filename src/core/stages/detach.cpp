// The pods are gone, but a volume that is still attached when the machine ends can hold its next pod up for minutes,
// and a load balancer can still be sending traffic. Neither wait goes past the deadline.

#include <algorithm>

#include "core/base/assert.hpp"
#include "core/stages/stages.hpp"

namespace lifeboat::stages {
namespace {

Remaining last_wait(const StageInput& input, const Plan& plan) {
  const DrainRules& rules = plan.resolved.terms.rules;
  const auto is_over = [&](Time until) {
    const auto end = plan.window.soonest_end;
    return input.clock.reached_or_requeue(end ? std::min(until, *end - deadline_margin) : until);
  };
  const auto& volumes = input.snapshot.attached_volumes;
  // Without a kubelet to unmount them, volumes stay attached until the machine is off.
  const bool can_detach = plan.node.readiness != Readiness::Unreachable;
  if (can_detach && (!volumes || !volumes->empty()) &&
      !is_over(*plan.progress.pods_gone + rules.volume_detach_timeout)) {
    if (!volumes) {
      return {.awaited = Awaited::VolumeList};
    }
    const auto named = std::min(volumes->size(), max_listed);
    return {.awaited = Awaited::Volumes,
            .volumes = {volumes->begin(), volumes->begin() + static_cast<std::ptrdiff_t>(named)},
            .more_volumes = volumes->size() - named};
  }
  if (const Time until = plan.window.started + rules.load_balancer_drain_time; !is_over(until)) {
    return {.awaited = Awaited::LoadBalancers, .awaited_until = until};
  }
  return {};
}

}  // namespace

StageResult detach(const StageInput& input, Plan& plan) {
  Progress& progress = plan.progress;
  if (progress.finished || plan.resolved.held < Action::Drain) {
    return StageResult::Done;
  }
  if (!plan.pods.all_gone) {
    return StageResult::Waiting;  // The record says that they are, but this process has yet to see it.
  }
  assert_that(progress.pods_gone.has_value(), "volumes are waited for only once the pods are gone");
  plan.remaining = last_wait(input, plan);
  if (plan.remaining.awaited != Awaited::Nothing) {
    return StageResult::Waiting;
  }
  progress.finished = input.clock.now();
  return StageResult::Done;
}

}  // namespace lifeboat::stages
