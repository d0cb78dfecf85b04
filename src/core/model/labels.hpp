#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/model/selector.hpp"

namespace lifeboat {

// An object's labels, in one allocation: a map of them would be most of the memory of a cache of Nodes or pods.
class LabelSet {
 public:
  LabelSet() = default;
  LabelSet(std::initializer_list<std::pair<std::string_view, std::string_view>> labels);

  void add(std::string_view key, std::string_view value);
  void remove(std::string_view key);
  [[nodiscard]] std::optional<std::string_view> find(std::string_view key) const;
  [[nodiscard]] std::vector<std::pair<std::string_view, std::string_view>> all() const;
  [[nodiscard]] bool match(const std::vector<Requirement>& selector) const;
  [[nodiscard]] bool contains(std::string_view key) const { return find(key).has_value(); }
  [[nodiscard]] std::size_t bytes() const { return lines_.size(); }
  void shrink_to_fit() { lines_.shrink_to_fit(); }
  [[nodiscard]] std::size_t hash() const { return std::hash<std::string>()(lines_); }
  bool operator==(const LabelSet&) const = default;

 private:
  std::string lines_;  // "\nkey=value" for each. Kubernetes allows neither separator in a label.
};

}  // namespace lifeboat
