#include "core/model/budget.hpp"

#include <algorithm>

namespace lifeboat {

bool matches(const std::vector<Requirement>& selector, const Labels& labels) {
  return std::ranges::all_of(selector, [&](const Requirement& term) {
    const auto label = labels.find(term.key);
    return term.admits(label == labels.end() ? std::nullopt : std::optional<std::string_view>(label->second));
  });
}

}  // namespace lifeboat
