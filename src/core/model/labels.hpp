#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/model/selector.hpp"

namespace lifeboat {

// A Node's labels, in one allocation: a map of them would be most of the memory of a cache of thousands of Nodes.
class NodeLabels {
 public:
  void add(std::string_view key, std::string_view value);
  void remove(std::string_view key);
  [[nodiscard]] std::optional<std::string_view> find(std::string_view key) const;
  [[nodiscard]] std::vector<std::pair<std::string_view, std::string_view>> all() const;
  [[nodiscard]] bool match(const std::vector<Requirement>& selector) const;
  [[nodiscard]] std::size_t hash() const { return std::hash<std::string>()(lines_); }
  bool operator==(const NodeLabels&) const = default;

 private:
  std::string lines_;  // "\nkey=value" for each. Kubernetes allows neither separator in a label.
};

}  // namespace lifeboat
