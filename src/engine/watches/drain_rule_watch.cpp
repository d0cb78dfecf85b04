#include "engine/watches/drain_rule_watch.hpp"

namespace lifeboat::engine {

DrainRuleWatch::DrainRuleWatch(kube::Client& client, const Log& log, bool may_be_forbidden)
    : namespaces_(client, log, [this] { note_change(); }),
      rules_(client, log,
             {.what = "the DrainRules",
              .resource = store::own_resource("drainrules"),
              .poll_interval = 1min,
              .may_be_forbidden = may_be_forbidden},
             store::decode_drain_rule),
      subscription_(rules_.subscribe([this](const store::DrainRule* changed) {
        if (changed != nullptr) {
          namespaces_.prepare_for(changed->rule);
        }
        note_change();
      })) {}

void DrainRuleWatch::note_change() {
  resolved_.reset();
  notify(nullptr);
}

const std::optional<std::vector<PodRule>>& DrainRuleWatch::rules() const {
  if (!resolved_ && rules_.has_synced() && !rules_.is_forbidden() && !namespaces_.is_loading()) {
    resolved_.emplace();
    for (const auto& [name, each] : rules_.items()) {
      if (auto rule = namespaces_.resolve(each.rule)) {
        resolved_->push_back(std::move(*rule));
      }
    }
  }
  return resolved_;
}

std::optional<Hold> DrainRuleWatch::hold() const {
  for (const auto& [name, each] : rules_.items()) {
    if (!each.selector_error.empty()) {
      return hold_if_unreadable(fmt::format("in DrainRule {}, {}", name, each.selector_error));
    }
    if (each.rule.needs_namespace_labels() && !namespaces_.read_error().empty()) {
      return hold_if_unreadable("a DrainRule selects namespaces by their labels, and " + namespaces_.read_error());
    }
  }
  return hold_if_unreadable(rules_.read_error());
}

}  // namespace lifeboat::engine
