#pragma once

#include <algorithm>
#include <map>

#include "core/model/labels.hpp"

namespace lifeboat {

// Finds the few selectors, of thousands, that can match a pod. Trying each for each pod would take minutes.
class SelectorIndex {
 public:
  void add(std::size_t id, const std::vector<Requirement>& selector) {
    const Requirement* rarest = nullptr;
    std::size_t fewest = 0;
    for (const Requirement& each : selector) {
      if (each.op == Requirement::Operator::In && !each.values.empty()) {
        const std::size_t count = by_label_[each.key + "=" + each.values.front()].size();
        if (rarest == nullptr || count < fewest) {
          rarest = &each;
          fewest = count;
        }
      }
    }
    if (rarest == nullptr) {
      others_.push_back(id);
      return;
    }
    for (const std::string& value : rarest->values) {
      by_label_[rarest->key + "=" + value].push_back(id);
    }
  }

  // In order.
  [[nodiscard]] std::vector<std::size_t> candidates(const LabelSet& labels) const {
    std::vector<std::size_t> found = others_;
    if (by_label_.empty()) {
      return found;
    }
    for (const auto& [key, value] : labels.all()) {
      if (const auto entry = by_label_.find(std::string(key).append("=").append(value)); entry != by_label_.end()) {
        found.insert(found.end(), entry->second.begin(), entry->second.end());
      }
    }
    std::ranges::sort(found);
    found.erase(std::ranges::unique(found).begin(), found.end());
    return found;
  }

 private:
  std::map<std::string, std::vector<std::size_t>> by_label_;
  std::vector<std::size_t> others_;
};

}  // namespace lifeboat
