#include "engine/watches/namespace_rules.hpp"

#include "store/objects.hpp"

namespace lifeboat::engine {

NamespaceRules::Namespace NamespaceRules::decode(JsonView object) {
  return kube::with_metadata(object, Namespace{.labels = store::labels_of(object)});
}

void NamespaceRules::prepare_for(const PodRule& rule) {
  if (!namespaces_ && rule.needs_namespace_labels()) {
    namespaces_.emplace(client_, log_, kube::Query{.what = "the Namespaces", .path = "/api/v1/namespaces"}, decode);
    subscription_ = namespaces_->subscribe([this](const Namespace*) {
      if (namespaces_->state() != kube::CacheState::Loading) {  // Not for each of the first list.
        on_change_();
      }
    });
  }
}

std::optional<PodRule> NamespaceRules::resolve(PodRule rule) const {
  if (!rule.needs_namespace_labels()) {
    return rule;
  }
  if (!namespaces_ || !namespaces_->is_ready()) {
    return std::nullopt;
  }
  NamespaceLabels labels;
  for (const auto& [name, space] : namespaces_->items()) {
    labels.emplace(name, space.labels);
  }
  return with_namespace_names(std::move(rule), labels);
}

}  // namespace lifeboat::engine
