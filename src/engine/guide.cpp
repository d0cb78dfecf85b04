#include "engine/guide.hpp"

#include <algorithm>

#include "core/notices/pausing.hpp"

namespace lifeboat::engine {
namespace {

// A read that has had no answer for this long is given as the reason that a drain waits.
constexpr Duration time_to_wait_silently = 3s;

bool has_stored_drain_rules(const Node& node) {
  return node.terms() != nullptr && std::ranges::any_of(node.terms()->rules.by_selector, &PodRule::is_ours);
}

}  // namespace

Guidance Guide::gather(const Node& node, bool may_drain, Time now) {
  follow(may_drain &&
         std::ranges::any_of(node.notices, [](const Notice& each) { return each.is_active() && can_be_paused(each); }));
  Moment moment(now);
  Guidance guidance{.drain_rules = rules_->rules(), .awaits_drain_rules = rules_->is_loading()};
  bool awaits_rules = rules_->is_awaited();
  // An evacuator that may not list the rules follows those that another has stored.
  guidance.unread_rules = rules_->is_forbidden() && has_stored_drain_rules(node) ? std::nullopt : rules_->hold();
  if (const Platforms* platforms = context_.services.caches.platforms) {
    const MachineFacts machine = platforms->facts_of(node);
    awaits_rules = awaits_rules || platforms->is_awaited();
    guidance.unread_rules = guidance.unread_rules ? guidance.unread_rules : machine.unread;
    guidance.platform_pause = machine.pause;
    guidance.keeps_its_turn = machine.waits_for_cordoned_peers;
    guidance.platform_rules = platforms->pod_rules_of(node);
  }
  const bool awaits_pauses = pauses_ && pauses_->is_awaited();
  if (pauses_) {
    guidance.pause = hold_by_pause(pauses_->standing(moment), node.labels);
    guidance.unread_pauses = pauses_->hold();
  }
  awaited_since_ = awaits_pauses || awaits_rules ? std::optional(awaited_since_.value_or(now)) : std::nullopt;
  if (awaited_since_ && now >= *awaited_since_ + time_to_wait_silently) {
    if (awaits_pauses) {
      guidance.unread_pauses = hold_for_want_of("the Pauses have not been read yet");
    }
    if (awaits_rules && !guidance.unread_rules) {
      guidance.unread_rules = hold_for_want_of("the drain rules have not been read yet");
    }
  }
  guidance.knows_pauses = pauses_ && !awaits_pauses && !guidance.unread_pauses;
  guidance.knows_rules = !awaits_rules && !guidance.unread_rules;
  guidance.next_change = moment.next();
  return guidance;
}

void Guide::follow(bool needs_pauses) {
  SharedCaches& caches = context_.services.caches;
  if (!rules_) {
    rules_ = caches.drain_rules();
    rule_changes_ = rules_->subscribe([this](const PodRule*) { context_.wake(); });
  }
  if (needs_pauses && !pauses_) {
    rules_->look_again();
  }
  if (needs_pauses != (pauses_ != nullptr)) {
    pauses_ = needs_pauses ? caches.pauses() : nullptr;
    subscription_ = needs_pauses ? pauses_->subscribe([this](const Pause*) { context_.wake(); }) : nullptr;
  }
}

}  // namespace lifeboat::engine
