#include "engine/guide.hpp"

#include <algorithm>

#include "core/notices/pausing.hpp"
#include "engine/pause_watch.hpp"

namespace lifeboat::engine {

Guidance Guide::gather(const Node& node, bool may_drain, Time now) {
  SharedCaches& caches = context_.services.caches;
  const bool needs_pauses = may_drain && std::ranges::any_of(node.notices, [](const Notice& each) {
                              return each.is_active() && can_be_paused(each);
                            });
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
  Guidance guidance{.is_complete = pauses_ && pauses_->is_settled(),
                    .drain_rules = rules_->rules(),
                    .awaits_drain_rules = rules_->is_awaited()};
  if (pauses_) {
    Moment moment(now);
    guidance.pause = hold_by_pause(pauses_->standing(moment), node.labels);
    guidance.next_change = moment.next();
  }
  if (const Platforms* platforms = caches.platforms) {
    const MachineFacts machine = platforms->facts_of(node);
    guidance.is_complete = guidance.is_complete && !platforms->is_awaited();
    guidance.platform_pause = machine.pause;
    guidance.keeps_its_turn = machine.waits_for_cordoned_peers;
    guidance.platform_rules = platforms->pod_rules_of(node);
  }
  return guidance;
}

}  // namespace lifeboat::engine
