#include "engine/namespace_rules.hpp"

#include <algorithm>

#include "store/objects.hpp"

namespace lifeboat::engine {
namespace {

bool goes_by_name(const PodRule& rule) {
  return std::ranges::all_of(rule.namespaces, [](const Requirement& each) { return each.key == namespace_name_label; });
}

}  // namespace

NamespaceRules::Namespace NamespaceRules::decode(JsonView object) {
  Namespace space{.name = object["metadata"]["name"].text(),
                  .resource_version = object["metadata"]["resourceVersion"].text()};
  store::add_labels(space.labels, object["metadata"]["labels"]);
  return space;
}

void NamespaceRules::prepare_for(const PodRule& rule) {
  if (!namespaces_ && !goes_by_name(rule)) {
    namespaces_.emplace(client_, log_, kube::Query{.what = "the Namespaces", .path = "/api/v1/namespaces"}, decode);
    subscription_ = namespaces_->subscribe([this](const Namespace*) {
      if (namespaces_->state() != kube::CacheState::Loading) {  // Not for each of the first list.
        on_change_();
      }
    });
  }
}

bool NamespaceRules::is_awaited() const { return namespaces_ && !namespaces_->is_ready() && trouble().empty(); }

std::string NamespaceRules::trouble() const {
  const Result<> health = namespaces_ && !namespaces_->is_ready() ? namespaces_->health() : Result<>();
  return health ? "" : health.error().message;
}

std::optional<PodRule> NamespaceRules::resolve(PodRule rule) const {
  if (goes_by_name(rule)) {
    return rule;
  }
  if (!namespaces_ || !namespaces_->is_ready()) {
    return std::nullopt;
  }
  Requirement chosen{.key = std::string(namespace_name_label), .op = Requirement::Operator::In};
  Requirement others{.key = chosen.key, .op = Requirement::Operator::NotIn};
  for (const auto& [name, space] : namespaces_->items()) {
    (space.labels.match(rule.namespaces) ? chosen : others).values.push_back(name);
  }
  rule.namespaces = {chosen.values.size() <= others.values.size() ? chosen : others};
  return rule;
}

}  // namespace lifeboat::engine
