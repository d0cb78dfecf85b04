#include "core/model/pod_rule.hpp"

#include <algorithm>

namespace lifeboat {

bool PodRule::needs_namespace_labels() const {
  return std::ranges::any_of(namespaces, [](const Requirement& each) { return each.key != namespace_name_label; });
}

PodRule with_namespace_names(PodRule rule, const NamespaceLabels& namespaces) {
  if (!rule.needs_namespace_labels()) {
    return rule;
  }
  Requirement chosen{.key = std::string(namespace_name_label), .op = Requirement::Operator::In};
  Requirement others{.key = chosen.key, .op = Requirement::Operator::NotIn};
  for (const auto& [name, labels] : namespaces) {
    (labels.match(rule.namespaces) ? chosen : others).values.push_back(name);
  }
  rule.namespaces = {chosen.values.size() <= others.values.size() ? chosen : others};
  return rule;
}

}  // namespace lifeboat
