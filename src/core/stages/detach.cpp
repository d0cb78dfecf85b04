#include <algorithm>
#include <ranges>

#include "core/operation/operation_change.hpp"
#include "core/stages/stages.hpp"

// The pods are gone, but a volume that is still attached when the machine is terminated can hold its next pod up for
// minutes, and a load balancer can still be sending traffic. Neither wait goes past the deadline.
namespace lifeboat::stages {

Remaining detach(const StageInputs& inputs, const EvictionWindow& window, Time pods_gone) {
  const DrainRules& rules = inputs.resolved.terms.rules;
  const auto is_over = [&](Time until) {
    return inputs.clock.reached_or_requeue(window.soonest_end ? std::min(until, *window.soonest_end - deadline_margin)
                                                              : until);
  };
  const auto& volumes = inputs.snapshot.attached_volumes;
  // Without a kubelet to unmount them, volumes stay attached until the machine is off.
  const bool can_detach = inputs.node.readiness != Readiness::Unreachable;
  if (can_detach && (!volumes || !volumes->empty()) && !is_over(pods_gone + rules.volume_detach_timeout)) {
    if (!volumes) {
      return {.awaited = Awaited::VolumeList};
    }
    const auto named = *volumes | std::views::take(max_listed);
    return {.awaited = Awaited::Volumes,
            .volumes = {named.begin(), named.end()},
            .more_volumes = volumes->size() - named.size()};
  }
  const Time until = window.started + rules.load_balancer_drain_time;
  return is_over(until) ? Remaining{} : Remaining{.awaited = Awaited::LoadBalancers, .awaited_until = until};
}

bool awaits_provider(const StageInputs& inputs) {
  return std::ranges::any_of(inputs.resolved.causes, [&](const Notice& cause) {
    const bool awaits_step = std::ranges::any_of(inputs.node.operations, [&](const Operation& each) {
      return notice_of(inputs.node, each) == inputs.node.find_notice(cause.name) &&
             each.phase < Operation::Phase::Returning && !(each.is_repair() && each.step && each.step->is_taken);
    });
    return awaits_step || cause.hook.is_open() || (cause.kind == NoticeKind::MachineDeletion && !cause.machine_gone);
  });
}

}  // namespace lifeboat::stages
