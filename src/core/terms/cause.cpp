#include <algorithm>

#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "core/terms/resolved_terms.hpp"

namespace lifeboat {
namespace {

Action drain_if(bool wanted) { return wanted ? Action::Drain : Action::Report; }

Action maintenance_action(const Notice& notice, const EvacuatorPolicy& policy, RequeueClock& clock) {
  const auto by_code = std::ranges::find(policy.maintenance_lead_times, to_lower(notice.code),
                                         [](const auto& entry) { return to_lower(entry.first); });
  const bool is_named = by_code != policy.maintenance_lead_times.end();
  const std::optional<Duration> lead_time = is_named ? by_code->second : policy.maintenance_lead_time;
  // Some workloads cannot take even a pause, so a harmless event is drained for if it is named, and has yet to begin.
  const bool was_ahead = notice.start || notice.deadline > notice.seen + unnoticed_skew;
  return drain_if(policy.drain_on_maintenance && (!notice.harmless || (is_named && was_ahead)) && lead_time &&
                  clock.reached_or_requeue(notice.start.value_or(notice.seen) - *lead_time));
}

Action rebalance_action(const Node& node, const EvacuatorPolicy& policy, RequeueClock& clock) {
  const bool wanted = policy.drain_on_rebalance || policy.cordon_on_rebalance;
  const bool limited = policy.rebalance_min_node_age > 0s;
  if (!wanted || (limited && !clock.reached_or_requeue(node.created + policy.rebalance_min_node_age))) {
    return Action::Report;
  }
  return policy.drain_on_rebalance ? Action::Drain : Action::Cordon;
}

Cause cause_by_kind(const Notice& notice, const Node& node, const EvacuatorPolicy& policy, RequeueClock& clock) {
  const Deadline soon{.time = notice.seen + policy.node_termination_grace,
                      .is_known = policy.node_termination_grace_is_given};
  switch (notice.kind) {
    case NoticeKind::SpotInterruption:
      return {.action = drain_if(policy.drain_on_spot), .fallback_deadline = soon};
    case NoticeKind::ASGLifecycle:
      return {.action = drain_if(policy.drain_on_lifecycle), .fallback_deadline = soon};
    case NoticeKind::StateChange:  // The machine is being stopped now.
      return {.action = Action::Drain, .fallback_deadline = {{.time = soon.time, .is_known = true}}};
    case NoticeKind::RebalanceRecommendation:
      return {.action = rebalance_action(node, policy, clock),
              .fallback_expiry = notice.seen + policy.rebalance_expiry};
    case NoticeKind::ScheduledEvent:
      return {.action = maintenance_action(notice, policy, clock)};
    case NoticeKind::Manual:
      return {.action = drain_if(!notice.start || clock.reached_or_requeue(*notice.start))};
    case NoticeKind::MachineDeletion:
    case NoticeKind::Fenced:
      return {.action = Action::Drain};
    case NoticeKind::Repair:
    case NoticeKind::Maintenance:
      return {.action = notice.cordon_only ? Action::Cordon : Action::Drain};
  }
  assert_exhaustive();
}

}  // namespace

Cause resolve_cause(const Notice& notice, const Node& node, const EvacuatorPolicy& policy, RequeueClock& clock) {
  Cause cause = cause_by_kind(notice, node, policy, clock);
  cause.notice = notice.name;
  cause.action = std::min(cause.action, policy.cordon_only ? Action::Cordon : Action::Drain);
  // A controller's rule is the cluster's. An agent's is for its node's own notices, and not for a person's deadline.
  const bool is_persons_own = notice.source == source_name::command && policy.self.role == Role::Agent;
  cause.at_deadline = is_persons_own ? AtDeadline::Delete : policy.at_deadline;
  // A hook's deadline can come and go with what is known of the hook. Any other that is stated stays so.
  if (notice.deadline && notice.hook.name.empty()) {
    cause.fallback_deadline.reset();
  }
  return cause;
}

bool needs_own_drain(const Notice& notice, const EvacuatorPolicy& policy) {
  return !policy.cordon_only && policy.own_sources.contains(notice.source) &&
         (notice.source != source_name::queue || notice.hook.is_open());
}

bool is_left_to_others(const Notice& notice, const Node& node, const EvacuatorPolicy& policy) {
  if (policy.own_sources.contains(notice.source)) {
    return false;
  }
  const bool has_own_controller = notice.source == source_name::repair || notice.source == source_name::maintenance ||
                                  notice.source == source_name::node_deletion ||
                                  notice.source == source_name::machine_deletion;
  // An agent knows of no other node, and a controller that only cordons would cordon a whole pool at once.
  const bool needs_pacing = !notice.batch.empty() && (policy.self.role == Role::Agent || policy.cordon_only);
  return policy.self.role == Role::Command || ((has_own_controller || needs_pacing) && !node.is_being_drained());
}

}  // namespace lifeboat
