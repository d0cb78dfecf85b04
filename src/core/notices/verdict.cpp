#include "core/notices/verdict.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace lifeboat {
namespace {

constexpr Duration ended_notice_retention = 24h;
constexpr Duration too_near_to_wait = 10min;
constexpr Duration time_for_hook_to_arrive = 10s;

Action drain_if(bool wanted) { return wanted ? Action::Drain : Action::Report; }

Action maintenance_action(const Notice& notice, const Policy& policy, Moment& moment) {
  const auto by_code = policy.maintenance_lead_times.find(notice.code);
  const std::optional<Duration> lead_time =
      by_code == policy.maintenance_lead_times.end() ? policy.maintenance_lead_time : by_code->second;
  return drain_if(policy.drain_on_maintenance && !notice.harmless && lead_time &&
                  moment.has_reached(notice.start.value_or(notice.seen) - *lead_time));
}

Action rebalance_action(const Node& node, const Policy& policy, Moment& moment) {
  const bool wanted = policy.drain_on_rebalance || policy.cordon_on_rebalance;
  const bool limited = policy.rebalance_min_node_age > 0s;
  if (!wanted || (limited && !moment.has_reached(node.created + policy.rebalance_min_node_age))) {
    return Action::Report;
  }
  return policy.drain_on_rebalance ? Action::Drain : Action::Cordon;
}

Action action_by_kind(const Notice& notice, const Node& node, const Policy& policy, Moment& moment) {
  switch (notice.kind) {
    case NoticeKind::SpotInterruption:
      return drain_if(policy.drain_on_spot);
    case NoticeKind::RebalanceRecommendation:
      return rebalance_action(node, policy, moment);
    case NoticeKind::ScheduledEvent:
      return maintenance_action(notice, policy, moment);
    case NoticeKind::ASGLifecycle:
      return drain_if(policy.drain_on_lifecycle);
    default:
      return Action::Drain;
  }
}

Action action_for(const Notice& notice, const Node& node, const Policy& policy, Moment& moment) {
  return std::min(action_by_kind(notice, node, policy, moment), policy.cordon_only ? Action::Cordon : Action::Drain);
}

// Instance metadata tells of a scale-in, but not of the hook that may give it hours. That comes through the queue.
bool lacks_its_hook(const Notice& notice) {
  return notice.kind == NoticeKind::ASGLifecycle && !notice.deadline && notice.hook.name.empty();
}

std::optional<Time> earliest_hook_deadline(const Node& node) {
  Earliest earliest;
  for (const Notice& notice : node.notices) {
    earliest.offer(notice.is_active() && !notice.hook.name.empty() ? notice.deadline : std::nullopt);
  }
  return earliest.get();
}

bool can_wait(const Notice& notice, const Node& node, const Policy& policy, Moment& moment) {
  // A dead node's pods serve nobody, and its Machine must not be stuck behind a blocked drain.
  const bool is_dead = notice.kind == NoticeKind::MachineDeletion && node.readiness == Readiness::Unreachable;
  if (notice.action == Action::Drain || notice.kind == NoticeKind::Manual || is_dead) {
    return false;
  }
  if (policy.hears_of_hooks && lacks_its_hook(notice) && !moment.has_reached(notice.seen + time_for_hook_to_arrive)) {
    return true;
  }
  const bool is_from_cloud = notice.kind != NoticeKind::MachineDeletion && notice.kind != NoticeKind::Repair;
  const auto deadline = deadline_of(notice, node, policy);
  return !is_from_cloud || !deadline || !moment.has_reached(*deadline - too_near_to_wait);
}

// The node's place in the line, if it is to be drained and each of the reasons can wait.
std::optional<Rank> rank_if_waiting(const Node& node, const Policy& policy, Moment& moment) {
  std::optional<Rank> first;
  for (const Notice& notice : node.notices) {
    if (!notice.is_active() || action_for(notice, node, policy, moment) != Action::Drain) {
      continue;
    }
    if (!can_wait(notice, node, policy, moment)) {
      return std::nullopt;
    }
    const Rank rank{.deadline = deadline_of(notice, node, policy).value_or(Time::max()), .seen = notice.seen};
    first = std::min(rank, first.value_or(rank));
  }
  return first;
}

// Whether a node that comes back, or never leaves, shows the notice to be over.
bool can_be_outlived(const Notice& notice) {
  switch (notice.kind) {
    case NoticeKind::Manual:
    case NoticeKind::Repair:
      return false;
    case NoticeKind::MachineDeletion:
      return notice.window_end.has_value();  // Set once the Machine is gone.
    case NoticeKind::ASGLifecycle:
      return !notice.listed;  // A hook can hold a doomed instance for two days.
    default:
      return true;
  }
}

std::optional<Time> expiry_of(const Notice& notice, const Policy& policy) {
  if (!notice.expiry && notice.kind == NoticeKind::RebalanceRecommendation) {
    return notice.seen + policy.rebalance_expiry;
  }
  return notice.expiry;
}

void end_if_over(Notice& notice, const Node& node, const Policy& policy, Moment& moment) {
  if (const auto expiry = expiry_of(notice, policy); expiry && moment.has_reached(*expiry)) {
    notice.end(ending::expired, moment.now());
    return;
  }
  if (node.readiness != Readiness::Ready || !can_be_outlived(notice)) {
    return;
  }
  if (!node.boot_id.empty() && notice.boot_id != node.boot_id) {
    // A reboot long before the maintenance is not that maintenance, and none releases a hook or stops a termination.
    const bool is_doomed =
        notice.kind == NoticeKind::SpotInterruption && notice.code == "terminate" && notice.deadline > moment.now();
    const bool still_to_come =
        (notice.action < Action::Cordon && notice.start > moment.now()) || notice.hook.is_open() || is_doomed;
    if (!notice.boot_id.empty() && !still_to_come) {
      notice.end(ending::rebooted, moment.now());
      return;
    }
    notice.boot_id = node.boot_id;
  }
  const auto over_by = std::max(notice.window_end, deadline_of(notice, node, policy));
  if (over_by && moment.has_reached(*over_by + survival_time)) {
    notice.end(ending::survived, moment.now());
  }
}

}  // namespace

std::optional<Time> deadline_of(const Notice& notice, const Node& node, const Policy& policy) {
  if (notice.deadline) {
    return notice.deadline;
  }
  if (notice.timeout) {
    return notice.start ? std::optional(*notice.start + *notice.timeout) : std::nullopt;
  }
  if (const auto borrowed = lacks_its_hook(notice) ? earliest_hook_deadline(node) : std::nullopt) {
    return borrowed;
  }
  switch (notice.kind) {
    case NoticeKind::SpotInterruption:
    case NoticeKind::StateChange:
    case NoticeKind::ASGLifecycle:
      return notice.seen + policy.node_termination_grace;
    case NoticeKind::ScheduledEvent:
      return notice.start;
    default:
      return std::nullopt;
  }
}

Verdict judge_notices(Node& node, const Policy& policy, bool admitted, Moment& moment) {
  for (Notice& notice : node.notices) {
    if (notice.is_active()) {
      end_if_over(notice, node, policy, moment);
    }
  }
  using Order = std::pair<bool, Time>;
  std::vector<std::pair<Order, Notice>> ranked;
  Verdict verdict{.waiting = admitted ? std::nullopt : rank_if_waiting(node, policy, moment)};
  Earliest deadline;
  for (Notice& notice : node.notices) {
    if (!notice.is_active()) {
      continue;
    }
    const Action wanted = action_for(notice, node, policy, moment);
    const Action action = wanted == Action::Drain && verdict.waiting ? Action::Report : wanted;
    notice.action = std::max(notice.action, action);
    verdict.action = std::max(verdict.action, action);
    verdict.held = std::max(verdict.held, notice.action);
    if (action == Action::Drain) {
      if (!notice.start && (notice.timeout || notice.kind == NoticeKind::MachineDeletion)) {
        notice.start = moment.now();
      }
      deadline.offer(deadline_of(notice, node, policy));
    }
    if (action >= Action::Cordon) {
      ranked.emplace_back(Order{action != Action::Drain, deadline_of(notice, node, policy).value_or(Time::max())},
                          notice);
    }
  }
  std::erase_if(node.notices, [&](const Notice& notice) {
    return notice.done && !notice.listed && moment.has_reached(*notice.done + ended_notice_retention);
  });
  std::ranges::sort(ranked, {}, [](const auto& each) { return std::tie(each.first, each.second.name); });
  for (auto& [rank, notice] : ranked) {
    verdict.causes.push_back(std::move(notice));
  }
  verdict.deadline = deadline.get();
  return verdict;
}

}  // namespace lifeboat
