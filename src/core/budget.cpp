#include "core/budget.hpp"

#include <algorithm>

namespace lifeboat {

bool matches(const std::vector<Requirement>& selector, const Labels& labels) {
  return std::ranges::all_of(selector, [&](const Requirement& term) {
    const auto label = labels.find(term.key);
    const bool exists = label != labels.end();
    const bool listed = exists && std::ranges::count(term.values, label->second) > 0;
    switch (term.op) {
      case Requirement::Operator::In:
        return listed;
      case Requirement::Operator::NotIn:
        return !listed;
      case Requirement::Operator::Exists:
        return exists;
      case Requirement::Operator::DoesNotExist:
        return !exists;
    }
    return false;
  });
}

}  // namespace lifeboat
