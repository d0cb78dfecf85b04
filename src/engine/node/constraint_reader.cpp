#include "engine/node/constraint_reader.hpp"

#include <algorithm>

#include "core/base/find.hpp"
#include "core/notices/lifetime.hpp"

namespace lifeboat::engine {
namespace {

// A read that has had no answer for this long is given as the reason that a drain waits.
constexpr Duration time_to_wait_silently = 3s;

bool has_stored_drain_rules(const Node& node) {
  return node.terms() != nullptr &&
         std::ranges::count(node.terms()->rules.by_selector, PodRule::Source::DrainRule, &PodRule::source) > 0;
}

}  // namespace

Constraints ConstraintReader::gather(const Node& node, bool may_drain, Time now) {
  follow(may_drain &&
         std::ranges::any_of(node.notices, [](const Notice& each) { return each.is_active() && can_be_paused(each); }));
  RequeueClock clock(now);
  Constraints constraints{.drain_rules = list_of(rules_->rules()), .awaits_drain_rules = rules_->is_loading()};
  bool awaits_rules = rules_->is_awaited();
  // An evacuator that may not list the rules follows those that another has stored.
  constraints.unread_rules = rules_->is_forbidden() && has_stored_drain_rules(node) ? std::nullopt : rules_->hold();
  if (const Platforms* platforms = context_.services.caches.platforms) {
    const MachineFacts machine = platforms->facts_of(node);
    awaits_rules = awaits_rules || platforms->is_awaited();
    set_if_empty(constraints.unread_rules, machine.unread);
    constraints.platform_pause = machine.pause;
    constraints.keeps_its_turn = machine.waits_for_cordoned_peers;
    constraints.platform_rules = platforms->pod_rules_of(node);
  }
  const bool awaits_pauses = pauses_ && pauses_->is_awaited();
  if (pauses_) {
    constraints.pause = hold_by_pause(pauses_->standing(clock), node.labels);
    constraints.unread_pauses = pauses_->hold();
  }
  awaited_since_ = awaits_pauses || awaits_rules ? std::optional(awaited_since_.value_or(now)) : std::nullopt;
  if (awaited_since_ && now >= *awaited_since_ + time_to_wait_silently) {
    if (awaits_pauses) {
      constraints.unread_pauses = hold_if_unreadable("the Pauses have not been read yet");
    }
    if (awaits_rules && !constraints.unread_rules) {
      constraints.unread_rules = hold_if_unreadable("the drain rules have not been read yet");
    }
  }
  constraints.knows_pauses = pauses_ && !awaits_pauses && !constraints.unread_pauses;
  constraints.knows_rules = !awaits_rules && !constraints.unread_rules;
  constraints.next_change = clock.next();
  return constraints;
}

void ConstraintReader::follow(bool needs_pauses) {
  SharedCaches& caches = context_.services.caches;
  if (!rules_) {
    rules_ = caches.drain_rules();
    rule_changes_ = rules_->subscribe([this](const PodRule*) { context_.wake(); });
  }
  if (needs_pauses && !pauses_) {
    rules_->rediscover();
  }
  if (needs_pauses != (pauses_ != nullptr)) {
    pauses_ = needs_pauses ? caches.pauses() : nullptr;
    subscription_ = needs_pauses ? pauses_->subscribe([this](const Pause*) { context_.wake(); }) : nullptr;
  }
}

}  // namespace lifeboat::engine
