#pragma once

#include "core/base/find.hpp"
#include "core/fit/selector_index.hpp"
#include "core/model/budget.hpp"

namespace lifeboat {

// Finds a pod's budgets among those of its namespace, which can be thousands. They must keep their selectors and
// addresses for as long as it is used.
class BudgetIndex {
 public:
  explicit BudgetIndex(std::vector<const Budget*> budgets) : budgets_(std::move(budgets)) {
    for (std::size_t id = 0; id < budgets_.size(); ++id) {
      if (const auto& selector = budgets_[id]->selector) {
        selectors_.add(id, *selector);
      }
    }
  }
  explicit BudgetIndex(const std::vector<Budget>& budgets)
      : BudgetIndex(collect(budgets, [](const Budget& each) { return &each; })) {}

  [[nodiscard]] std::vector<const Budget*> covering(const Pod& pod) const {
    std::vector<const Budget*> found =
        collect(selectors_.candidates(pod.labels), [this](std::size_t id) { return budgets_[id]; });
    std::erase_if(found, [&](const Budget* each) { return !each->covers(pod); });
    return found;
  }

 private:
  std::vector<const Budget*> budgets_;
  SelectorIndex selectors_;
};

}  // namespace lifeboat
