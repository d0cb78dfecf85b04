#include "core/terms/resolved_terms.hpp"

#include <algorithm>
#include <tuple>

#include "core/base/find.hpp"
#include "core/notices/deadline.hpp"
#include "core/notices/lifetime.hpp"
#include "core/pods/rule_matching.hpp"

namespace lifeboat {
namespace {

constexpr Duration time_for_hook_to_arrive = 10s;
constexpr Duration near_deadline_of_person = 30s;

struct ResolvedNotice {
  Notice* notice;
  Cause cause;
};

bool rewrites_own_terms(const Node& node, const EvacuatorPolicy& policy, const TermsInput& input) {
  return input.is_restarted && node.claim() != nullptr && node.claim()->evacuator.is(policy.self) &&
         node.terms() != nullptr && node.terms()->resolved_by == policy.self.text();
}

// Nothing, if the notice is not this process's business.
std::optional<Cause> cause_of(const Notice& notice, const Node& node, const EvacuatorPolicy& policy, bool rewrites,
                              RequeueClock& clock) {
  const Cause* stored = node.terms() != nullptr ? node.terms()->find_cause(notice.name) : nullptr;
  // A source lowers the notice's action to have it decided afresh, as when maintenance is put off.
  const bool stands = stored != nullptr && notice.action >= stored->action &&
                      (stored->action == Action::Drain || !needs_own_drain(notice, policy));
  if (stands && !rewrites) {
    return *stored;
  }
  if (is_left_to_others(notice, node, policy)) {
    return std::nullopt;
  }
  Cause cause = resolve_cause(notice, node, policy, clock);
  if (stored != nullptr) {
    cause.spent_deadline = stored->spent_deadline;
    cause.stored = stored->stored;
  }
  return cause;
}

bool can_wait(const ResolvedNotice& each, const Node& node, const EvacuatorPolicy& policy, const TermsInput& input,
              RequeueClock& clock) {
  const Notice& notice = *each.notice;
  // A dead node's pods serve nobody, and its Machine must not be stuck behind a blocked drain.
  const bool is_dead = notice.kind == NoticeKind::MachineDeletion && node.readiness == Readiness::Unreachable &&
                       (input.constraints == nullptr || !input.constraints->keeps_its_turn);
  if (notice.action == Action::Drain || (traits_of(notice.kind).requester == Requester::Person && !notice.is_paced) ||
      is_dead) {
    return false;
  }
  if (policy.own_sources.contains(source_name::queue) && lacks_its_hook(notice) &&
      !clock.reached_or_requeue(notice.seen + time_for_hook_to_arrive)) {
    return true;
  }
  const auto end = soonest_end_of(notice, node, &each.cause, clock.now());
  return concerns_own_step(notice.kind) || !end || !clock.reached_or_requeue(*end - near_deadline);
}

Time due_time(const ResolvedNotice& each, const Node& node, Time now) {
  return time_of(deadline_of(*each.notice, node, &each.cause, now)).value_or(Time::max());
}

// The node's place in the line, if it is to be drained and each of the reasons can wait.
std::optional<Rank> rank_if_waiting(const std::vector<ResolvedNotice>& notices, const Node& node,
                                    const EvacuatorPolicy& policy, const TermsInput& input, RequeueClock& clock) {
  std::optional<Rank> first;
  for (const ResolvedNotice& each : notices) {
    if (each.cause.action != Action::Drain) {
      continue;
    }
    if (!can_wait(each, node, policy, input, clock)) {
      return std::nullopt;
    }
    const Rank rank{.deadline = due_time(each, node, clock.now()), .seen = each.notice->seen};
    first = std::min(rank, first.value_or(rank));
  }
  return first;
}

// Notes on the notice what is done about it now.
void take_action(ResolvedNotice& each, const Node& node, const TermsInput& input, bool waits, Time now) {
  auto& [notice, cause] = each;
  const bool is_held = cause.action == Action::Drain && waits;
  if (is_held) {
    cause.action = Action::Report;
  }
  notice->action = std::max(notice->action, cause.action);
  if (is_held && input.hold) {
    notice->hold = input.hold;
  } else if (!is_held && !notice->paused_at && (notice->action == Action::Drain || !input.admitted)) {
    notice->hold.reset();
  }
  if (cause.action != Action::Drain) {
    return;
  }
  if (!notice->start && !notice->drain_began && (notice->timeout || concerns_own_step(notice->kind))) {
    notice->drain_began = now;
  }
  if (const Time due = due_time(each, node, now); notice->kind == NoticeKind::Manual && input.reopens && due <= now) {
    cause.spent_deadline = due;
  }
}

// A person who pauses a Machine may well do so in order to drain it by hand.
std::optional<Hold> why_paused(const Notice& notice, const Constraints& constraints) {
  const std::optional<Hold> none;
  for (const std::optional<Hold>* hold :
       {notice.ignores_pause ? &none : &constraints.pause,
        notice.kind == NoticeKind::Manual ? &none : &constraints.platform_pause,
        notice.ignores_pause ? &none : &constraints.unread_pauses, &constraints.unread_rules}) {
    if (*hold) {
      return *hold;
    }
  }
  return std::nullopt;
}

void follow_pauses(ResolvedTerms& resolved, const std::vector<ResolvedNotice>& causes, const Node& node,
                   const Constraints* constraints, Time now) {
  bool drains = false;
  bool all_are_paused = true;
  for (const auto& [notice, cause] : causes) {
    if (cause.action != Action::Drain) {
      continue;
    }
    const bool has_synced =
        constraints != nullptr && constraints->knows_rules && (constraints->knows_pauses || notice->ignores_pause);
    if (const auto why =
            constraints != nullptr && can_be_paused(*notice) ? why_paused(*notice, *constraints) : std::nullopt) {
      pause(*notice, *why, now);
    } else if (!can_be_paused(*notice) || has_synced) {
      resume(*notice, node, now);
    }
    resolved.ignores_pause = resolved.ignores_pause || notice->ignores_pause;
    drains = true;
    all_are_paused = all_are_paused && notice->paused_at;
    resolved.has_cloud_deadline = resolved.has_cloud_deadline || !can_be_paused(*notice);
  }
  resolved.is_paused = drains && all_are_paused;
}

void add_deadlines(ResolvedTerms& resolved, const std::vector<ResolvedNotice>& causes, const Node& node,
                   const EvacuatorPolicy& policy, RequeueClock& clock) {
  Earliest known;
  Earliest forcing;
  Earliest soonest;
  for (const auto& [notice, cause] : causes) {
    if (cause.action != Action::Drain) {
      continue;
    }
    if (notice->start) {
      clock.requeue_at(notice->start);  // The deadline changes when a window opens.
    }
    const auto deadline = deadline_of(*notice, node, &cause, clock.now());
    const bool sends_heartbeats = policy.own_sources.contains(source_name::queue);
    for (const std::optional<Time>& end :
         {deadline && deadline->is_known ? time_of(deadline) : std::nullopt,
          sends_heartbeats ? std::nullopt : end_of_overdue_hook(notice->hook, clock)}) {
      known.offer(end);
      soonest.offer(end);
      forcing.offer(cause.at_deadline == AtDeadline::Delete ? end : std::nullopt);
    }
    soonest.offer(soonest_end_of(*notice, node, &cause, clock.now()));
  }
  resolved.known_deadline = known.get();
  resolved.forcing_deadline = forcing.get();
  resolved.soonest_end = soonest.get();
}

void add_up(ResolvedTerms& resolved, const std::vector<ResolvedNotice>& causes, const Node& node,
            const EvacuatorPolicy& policy, RequeueClock& clock) {
  Terms& terms = resolved.terms;
  std::optional<bool> replace_first = terms.rules.replace_first;
  terms.make_room = terms.rules.make_room;
  std::optional<Duration> settle_timeout;
  for (const auto& [notice, cause] : causes) {
    if (terms.causes.empty()) {
      terms.action = cause.action;
      terms.deadline = cause.action == Action::Drain ? deadline_of(*notice, node, &cause, clock.now()) : std::nullopt;
      terms.at_deadline = cause.at_deadline;
    }
    terms.pod_grace = std::max(terms.pod_grace, notice->pod_grace);
    replace_first = std::max(replace_first, notice->replace_first);
    terms.make_room = terms.make_room || notice->make_room;
    settle_timeout = std::max(settle_timeout, notice->settle_timeout);
    terms.causes.push_back(cause);
    resolved.causes.push_back(*notice);
  }
  terms.replace_first = replace_first.value_or(terms.rules.protects_workloads);
  resolved.is_replace_first_stated = replace_first.value_or(false);
  set_if_empty(terms.pod_grace, terms.rules.pod_grace);
  resolved.settle_timeout = settle_timeout.value_or(terms.rules.settle_timeout);
  add_deadlines(resolved, causes, node, policy, clock);
  resolved.is_urgent = resolved.soonest_end.value_or(Time::max()) <
                       clock.now() + (resolved.has_cloud_deadline ? near_deadline : near_deadline_of_person);
}

// Ours come first. Of the kinds that this process cannot read, what is stored holds.
std::vector<PodRule> rules_by_selector(const Terms* stored, const TermsInput& input) {
  static const std::vector<PodRule> no_rules;
  static const std::vector<const Pod*> no_pods;
  std::vector<PodRule> rules;
  const auto add = [&](std::optional<PodRuleList> Constraints::* kind, PodRule::Source source) {
    if (input.constraints != nullptr && input.constraints->*kind) {
      std::ranges::move(narrow_rules(*(input.constraints->*kind), input.pods != nullptr ? *input.pods : no_pods,
                                     stored != nullptr ? stored->rules.by_selector : no_rules),
                        std::back_inserter(rules));
    } else if (stored != nullptr) {
      std::ranges::copy_if(stored->rules.by_selector, std::back_inserter(rules),
                           [&](const PodRule& each) { return each.source == source; });
    }
  };
  add(&Constraints::drain_rules, PodRule::Source::DrainRule);
  add(&Constraints::platform_rules, PodRule::Source::Platform);
  return rules;
}

}  // namespace

ResolvedTerms resolve_terms(Node& node, const EvacuatorPolicy& policy, const TermsInput& input, RequeueClock& clock) {
  const bool rewrites = rewrites_own_terms(node, policy, input);
  std::vector<ResolvedNotice> notices;
  for (Notice& notice : node.notices) {
    if (auto cause = notice.is_active() ? cause_of(notice, node, policy, rewrites, clock) : std::nullopt) {
      end_if_over(notice, node, *cause, clock);
      notices.push_back({.notice = &notice, .cause = std::move(*cause)});
    }
  }
  std::erase_if(notices, [](const ResolvedNotice& each) { return !each.notice->is_active(); });

  ResolvedTerms resolved{.waiting =
                             input.admitted ? std::nullopt : rank_if_waiting(notices, node, policy, input, clock)};
  for (ResolvedNotice& each : notices) {
    take_action(each, node, input, resolved.waiting.has_value(), clock.now());
  }
  follow_pauses(resolved, notices, node, input.constraints, clock.now());
  std::erase_if(notices, [](const ResolvedNotice& each) { return each.cause.action < Action::Cordon; });
  std::ranges::sort(notices, {}, [&](const ResolvedNotice& each) {
    return std::tuple(each.cause.action != Action::Drain, due_time(each, node, clock.now()),
                      std::string_view(each.notice->name));
  });

  const Terms* stored = node.terms();
  const bool has_rules = stored != nullptr && !stored->resolved_by.empty() && !rewrites;
  resolved.terms.rules = has_rules ? stored->rules : policy.rules;
  // As it is stored. A record that differed from the stored one would count as news in every plan.
  if (!resolved.terms.rules.taint_node) {
    resolved.terms.rules.taint_effect.clear();
  }
  resolved.terms.rules.by_selector = rules_by_selector(stored, input);
  if (has_rules || policy.self.role != Role::Command) {
    resolved.terms.resolved_by = has_rules ? stored->resolved_by : policy.self.text();
  }
  add_up(resolved, notices, node, policy, clock);
  resolved.held = node.strongest_action();
  drop_long_ended_notices(node, clock);
  return resolved;
}

PodRules pod_rules_of(const DrainRules& rules, const NodeOwner* claim, const Node& node) {
  PodRules pod_rules{.waits_for_daemons = rules.waits_for_daemons,
                     .waits_for_local_data = rules.waits_for_local_data,
                     .evacuator_pod = claim != nullptr ? claim->pod : "",
                     .evicts_evacuator = claim != nullptr && claim->evacuator.role == Role::Controller,
                     .by_selector = rules.by_selector};
  add_consent(pod_rules, node);
  return pod_rules;
}

Seconds skip_wait_of(const DrainRules& rules, const std::vector<Notice>& notices) {
  std::optional<Seconds> asked;
  for (const Notice& notice : notices) {
    asked = std::max(asked, notice.is_active() ? notice.skip_wait : std::nullopt);
  }
  return asked.value_or(rules.skip_wait);
}

}  // namespace lifeboat
