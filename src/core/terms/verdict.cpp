#include "core/terms/verdict.hpp"

#include <algorithm>
#include <tuple>

#include "core/notices/deadline.hpp"
#include "core/notices/lifetime.hpp"
#include "core/notices/pausing.hpp"
#include "core/terms/cause.hpp"
#include "core/terms/consent.hpp"

namespace lifeboat {
namespace {

constexpr Duration too_near_to_wait = 10min;
constexpr Duration time_for_hook_to_arrive = 10s;
constexpr Duration too_near_to_count = 30s;

struct Settled {
  Notice* notice;
  Cause cause;
};

bool rewrites_own_terms(const Node& node, const Policy& policy, const TermsInput& input) {
  return input.is_restarted && node.claim() != nullptr && node.claim()->evacuator.is(policy.self) &&
         node.terms() != nullptr && node.terms()->settled_by == policy.self.text();
}

// Nothing, if the notice is not this process's business.
std::optional<Cause> cause_of(const Notice& notice, const Node& node, const Policy& policy, bool rewrites,
                              Moment& moment) {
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
  Cause cause = settle_cause(notice, node, policy, moment);
  if (stored != nullptr) {
    cause.spent_deadline = stored->spent_deadline;
    cause.stored = stored->stored;
  }
  return cause;
}

bool can_wait(const Settled& each, const Node& node, const Policy& policy, const TermsInput& input, Moment& moment) {
  const Notice& notice = *each.notice;
  // A dead node's pods serve nobody, and its Machine must not be stuck behind a blocked drain.
  const bool is_dead = notice.kind == NoticeKind::MachineDeletion && node.readiness == Readiness::Unreachable &&
                       (input.guidance == nullptr || !input.guidance->keeps_its_turn);
  if (notice.action == Action::Drain || (notice.kind == NoticeKind::Manual && !notice.is_paced) || is_dead) {
    return false;
  }
  if (policy.own_sources.contains(source_name::queue) && lacks_its_hook(notice) &&
      !moment.has_reached(notice.seen + time_for_hook_to_arrive)) {
    return true;
  }
  const auto end = soonest_end_of(notice, node, &each.cause, moment.now());
  return concerns_own_step(notice.kind) || !end || !moment.has_reached(*end - too_near_to_wait);
}

Time due_time(const Settled& each, const Node& node, Time now) {
  return time_of(deadline_of(*each.notice, node, &each.cause, now)).value_or(Time::max());
}

// The node's place in the line, if it is to be drained and each of the reasons can wait.
std::optional<Rank> rank_if_waiting(const std::vector<Settled>& settled, const Node& node, const Policy& policy,
                                    const TermsInput& input, Moment& moment) {
  std::optional<Rank> first;
  for (const Settled& each : settled) {
    if (each.cause.action != Action::Drain) {
      continue;
    }
    if (!can_wait(each, node, policy, input, moment)) {
      return std::nullopt;
    }
    const Rank rank{.deadline = due_time(each, node, moment.now()), .seen = each.notice->seen};
    first = std::min(rank, first.value_or(rank));
  }
  return first;
}

// Notes on the notice what is done about it now.
void take_action(Settled& each, const Node& node, const TermsInput& input, bool waits, Time now) {
  auto& [notice, cause] = each;
  const bool is_held = cause.action == Action::Drain && waits;
  cause.action = is_held ? Action::Report : cause.action;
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
std::optional<Hold> why_paused(const Notice& notice, const Guidance& guidance) {
  const std::optional<Hold> none;
  for (const std::optional<Hold>* hold :
       {notice.ignores_pause ? &none : &guidance.pause,
        notice.kind == NoticeKind::Manual ? &none : &guidance.platform_pause,
        notice.ignores_pause ? &none : &guidance.unread_pauses, &guidance.unread_rules}) {
    if (*hold) {
      return *hold;
    }
  }
  return std::nullopt;
}

void follow_pauses(Verdict& verdict, const std::vector<Settled>& causes, const Node& node, const Guidance* guidance,
                   Time now) {
  bool drains = false;
  bool all_are_paused = true;
  for (const auto& [notice, cause] : causes) {
    if (cause.action != Action::Drain) {
      continue;
    }
    const bool is_informed =
        guidance != nullptr && guidance->knows_rules && (guidance->knows_pauses || notice->ignores_pause);
    if (const auto why =
            guidance != nullptr && can_be_paused(*notice) ? why_paused(*notice, *guidance) : std::nullopt) {
      pause(*notice, *why, now);
    } else if (!can_be_paused(*notice) || is_informed) {
      resume(*notice, node, now);
    }
    verdict.ignores_pause = verdict.ignores_pause || notice->ignores_pause;
    drains = true;
    all_are_paused = all_are_paused && notice->paused_at;
    verdict.has_cloud_deadline = verdict.has_cloud_deadline || !can_be_paused(*notice);
  }
  verdict.is_paused = drains && all_are_paused;
}

void add_deadlines(Verdict& verdict, const std::vector<Settled>& causes, const Node& node, const Policy& policy,
                   Moment& moment) {
  Earliest known;
  Earliest forcing;
  Earliest soonest;
  for (const auto& [notice, cause] : causes) {
    if (cause.action != Action::Drain) {
      continue;
    }
    if (notice->start) {
      moment.has_reached(*notice->start);  // The deadline changes when a window opens.
    }
    const auto deadline = deadline_of(*notice, node, &cause, moment.now());
    const bool sends_heartbeats = policy.own_sources.contains(source_name::queue);
    for (const std::optional<Time>& end :
         {deadline && deadline->is_known ? time_of(deadline) : std::nullopt,
          sends_heartbeats ? std::nullopt : end_of_neglected_hook(notice->hook, moment)}) {
      known.offer(end);
      soonest.offer(end);
      forcing.offer(cause.at_deadline == AtDeadline::Delete ? end : std::nullopt);
    }
    soonest.offer(soonest_end_of(*notice, node, &cause, moment.now()));
  }
  verdict.known_deadline = known.get();
  verdict.forcing_deadline = forcing.get();
  verdict.soonest_end = soonest.get();
}

void add_up(Verdict& verdict, const std::vector<Settled>& causes, const Node& node, const Policy& policy,
            Moment& moment) {
  Terms& terms = verdict.terms;
  terms.replace_first = terms.rules.replace_first;
  terms.make_room = terms.rules.make_room;
  std::optional<Duration> settle_timeout;
  for (const auto& [notice, cause] : causes) {
    if (terms.causes.empty()) {
      terms.action = cause.action;
      terms.deadline = cause.action == Action::Drain ? deadline_of(*notice, node, &cause, moment.now()) : std::nullopt;
      terms.at_deadline = cause.at_deadline;
    }
    terms.pod_grace = std::max(terms.pod_grace, notice->pod_grace);
    terms.replace_first = terms.replace_first || notice->replace_first;
    terms.make_room = terms.make_room || notice->make_room;
    settle_timeout = std::max(settle_timeout, notice->settle_timeout);
    terms.causes.push_back(cause);
    verdict.causes.push_back(*notice);
  }
  terms.pod_grace = terms.pod_grace ? terms.pod_grace : terms.rules.pod_grace;
  verdict.settle_timeout = settle_timeout.value_or(terms.rules.settle_timeout);
  add_deadlines(verdict, causes, node, policy, moment);
  verdict.is_hurried = verdict.soonest_end.value_or(Time::max()) <
                       moment.now() + (verdict.has_cloud_deadline ? too_near_to_wait : too_near_to_count);
}

// Ours come first. Of the kinds that this process cannot read, what is stored holds.
std::vector<PodRule> rules_by_selector(const Terms* stored, const Guidance* guidance) {
  std::vector<PodRule> rules;
  const auto add = [&](std::optional<std::vector<PodRule>> Guidance::* kind, bool are_ours) {
    if (guidance != nullptr && guidance->*kind) {
      std::ranges::copy(*(guidance->*kind), std::back_inserter(rules));
    } else if (stored != nullptr) {
      std::ranges::copy_if(stored->rules.by_selector, std::back_inserter(rules),
                           [&](const PodRule& each) { return each.is_ours() == are_ours; });
    }
  };
  add(&Guidance::drain_rules, true);
  add(&Guidance::platform_rules, false);
  return rules;
}

}  // namespace

Verdict decide_terms(Node& node, const Policy& policy, const TermsInput& input, Moment& moment) {
  const bool rewrites = rewrites_own_terms(node, policy, input);
  std::vector<Settled> settled;
  for (Notice& notice : node.notices) {
    if (auto cause = notice.is_active() ? cause_of(notice, node, policy, rewrites, moment) : std::nullopt) {
      end_if_over(notice, node, *cause, moment);
      settled.push_back({.notice = &notice, .cause = std::move(*cause)});
    }
  }
  std::erase_if(settled, [](const Settled& each) { return !each.notice->is_active(); });

  Verdict verdict{.waiting = input.admitted ? std::nullopt : rank_if_waiting(settled, node, policy, input, moment)};
  for (Settled& each : settled) {
    take_action(each, node, input, verdict.waiting.has_value(), moment.now());
  }
  follow_pauses(verdict, settled, node, input.guidance, moment.now());
  std::erase_if(settled, [](const Settled& each) { return each.cause.action < Action::Cordon; });
  std::ranges::sort(settled, {}, [&](const Settled& each) {
    return std::tuple(each.cause.action != Action::Drain, due_time(each, node, moment.now()),
                      std::string_view(each.notice->name));
  });

  const Terms* stored = node.terms();
  const bool has_rules = stored != nullptr && !stored->settled_by.empty() && !rewrites;
  verdict.terms.rules = has_rules ? stored->rules : policy.rules;
  verdict.terms.rules.by_selector = rules_by_selector(stored, input.guidance);
  if (has_rules || policy.self.role != Role::Command) {
    verdict.terms.settled_by = has_rules ? stored->settled_by : policy.self.text();
  }
  add_up(verdict, settled, node, policy, moment);
  for (const Notice& notice : node.notices) {
    verdict.held = std::max(verdict.held, notice.is_active() ? notice.action : Action::None);
  }
  drop_long_ended_notices(node, moment);
  return verdict;
}

PodRules pod_rules_of(const DrainRules& rules, const Claim* claim, const Node& node) {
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
