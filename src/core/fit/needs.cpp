#include "core/fit/needs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/model/pod_rule.hpp"

namespace lifeboat {

bool PodNeeds::selects_namespaces() const {
  const auto by_labels = [](const PodTerm& term) {
    return term.pods.namespace_selector &&
           PodRule{.namespaces = *term.pods.namespace_selector}.needs_namespace_labels();
  };
  return std::ranges::any_of(affinity, by_labels) || std::ranges::any_of(anti_affinity, by_labels);
}

bool is_pinned(const std::vector<NodeTerms>& all_of, const std::string& node_name, const LabelSet& node_labels) {
  // The drivers of local volumes each have a label of their own, with the node's name in it.
  const auto names_it = [&](const Requirement& each) {
    const std::string_view own =
        each.key == node_name_key ? std::string_view(node_name) : node_labels.find(each.key).value_or("");
    return each.op == Requirement::Operator::In && each.values.size() == 1 && each.values.front() == own &&
           (each.key == hostname_label || own == node_name);
  };
  return std::ranges::any_of(all_of, [&](const NodeTerms& terms) {
    return !terms.empty() &&
           std::ranges::all_of(terms, [&](const auto& term) { return std::ranges::any_of(term, names_it); });
  });
}

std::string describe(const Resources& resources) {
  std::vector<std::string> parts;
  for (const auto& [name, amount] : resources) {
    const auto number = static_cast<double>(amount);
    if (name == "cpu") {
      parts.push_back(fmt::format("{:g} CPU", number / 1000));
    } else if (name == "memory" || name == "ephemeral-storage" || name.starts_with("hugepages-")) {
      parts.push_back(fmt::format("{:.2f} GiB of {}", number / 0x1p30, name));
    } else {
      parts.push_back(fmt::format("{} {}", amount, name));
    }
  }
  return join(parts, ", ");
}

}  // namespace lifeboat
