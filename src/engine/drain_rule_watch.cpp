#include "engine/drain_rule_watch.hpp"

namespace lifeboat::engine {

DrainRuleWatch::DrainRuleWatch(kube::Client& client, const Log& log)
    : namespaces_(client, log, [this] { note_change(); }),
      rules_(client, log,
             {.what = "the DrainRules",
              .resource = {.group = "lifeboat.sh", .versions = {"v1alpha1"}, .name = "drainrules"},
              .poll_interval = 1min},
             store::decode_drain_rule),
      subscription_(rules_.subscribe([this](const store::DrainRule* changed) {
        if (changed != nullptr) {
          namespaces_.prepare_for(changed->rule);
        }
        note_change();
      })) {}

void DrainRuleWatch::note_change() {
  resolved_.reset();
  listeners_.notify(nullptr);
}

const std::optional<std::vector<PodRule>>& DrainRuleWatch::rules() const {
  if (!resolved_ && rules_.is_settled() && rules_.trouble().empty() && !namespaces_.is_awaited()) {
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
  if (!rules() || rules()->size() == rules_.items().size()) {
    return std::nullopt;
  }
  return Hold{HoldReason::MissingPrerequisite,
              "a DrainRule selects namespaces by their labels, and " + namespaces_.trouble()};
}

}  // namespace lifeboat::engine
