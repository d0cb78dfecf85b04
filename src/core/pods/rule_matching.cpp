#include "core/pods/rule_matching.hpp"

#include <algorithm>
#include <set>

#include "core/base/find.hpp"

namespace lifeboat {
namespace {

// In rules and values together.
constexpr std::size_t longest_kept_whole = 48;

using ValuesByLabel = std::map<std::string_view, std::set<std::string_view>>;

// What one rule must go on selecting.
struct Selected {
  std::set<std::string_view> namespaces;
  ValuesByLabel labels;
};

bool are_short(const PodRuleList& rules) {
  std::size_t length = rules.size();
  for (const PodRule* rule : rules) {
    for (const auto* terms : {&rule->pods, &rule->namespaces}) {
      std::ranges::for_each(*terms, [&](const Requirement& each) { length += each.values.size(); });
    }
  }
  return length <= longest_kept_whole;
}

bool admits_namespace(const PodRule& rule, std::string_view name) {
  return std::ranges::all_of(rule.namespaces, [&](const Requirement& term) { return term.admits(name); });
}

void add_stored(Selected& selected, const PodRule& stored) {
  for (const Requirement& term : stored.namespaces) {
    if (term.op == Requirement::Operator::In) {
      selected.namespaces.insert(term.values.begin(), term.values.end());
    }
  }
  for (const Requirement& term : stored.pods) {
    selected.labels[term.key].insert(term.values.begin(), term.values.end());
  }
}

PodRule narrow(const PodRule& rule, Selected& selected, const std::vector<const Pod*>& pods) {
  PodRule narrowed{.origin = rule.origin, .behavior = rule.behavior, .order = rule.order, .source = rule.source};
  if (!rule.namespaces.empty()) {
    Requirement& names = narrowed.namespaces.emplace_back(std::string(namespace_name_label));
    for (const std::string_view name : selected.namespaces) {
      if (admits_namespace(rule, name)) {
        names.values.emplace_back(name);
      }
    }
  }
  for (const Requirement& term : rule.pods) {
    std::set<std::string_view> wanted = selected.labels[term.key];
    // These values keep other pods out.
    for (const Pod* pod : term.op == Requirement::Operator::NotIn ? std::span(pods) : std::span<const Pod* const>()) {
      wanted.insert(pod->labels.find(term.key).value_or(""));
    }
    std::ranges::copy_if(term.values, std::back_inserter(narrowed.pods.emplace_back(term.key, term.op).values),
                         [&](const std::string& value) { return wanted.contains(value); });
  }
  return narrowed;
}

}  // namespace

// A label that was not kept may be the very one that a rule protects the pod by.
bool selects(const PodRule& rule, const Pod& pod) {
  const bool in_doubt = pod.has_more_labels && (rule.behavior == Behavior::Skip || rule.behavior == Behavior::Wait);
  const auto admits = [&](const Requirement& term) {
    const auto value = pod.labels.find(term.key);
    return term.admits(value) || (in_doubt && !value);
  };
  return std::ranges::all_of(rule.pods, admits) && admits_namespace(rule, pod.namespace_name);
}

std::vector<PodRule> narrow_rules(const PodRuleList& rules, const std::vector<const Pod*>& pods,
                                  const std::vector<PodRule>& stored) {
  if (are_short(rules)) {
    return collect(rules, [](const PodRule* each) { return *each; });
  }
  std::map<std::string_view, Selected> by_origin{{rules.front()->origin, {}}};
  std::ranges::for_each(stored, [&](const PodRule& each) { add_stored(by_origin[each.origin], each); });
  for (const Pod* pod : pods) {
    if (const auto* rule = find_pointer(rules, [&](const PodRule* each) { return selects(*each, *pod); })) {
      Selected& selected = by_origin[(*rule)->origin];
      selected.namespaces.insert(pod->namespace_name);
      for (const Requirement& term : (*rule)->pods) {
        selected.labels[term.key].insert(pod->labels.find(term.key).value_or(""));
      }
    }
  }
  std::vector<PodRule> narrowed;
  for (const PodRule* rule : rules) {
    if (Selected* selected = find_value(by_origin, rule->origin)) {
      narrowed.push_back(narrow(*rule, *selected, pods));
    }
  }
  return narrowed;
}

}  // namespace lifeboat
