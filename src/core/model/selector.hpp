#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/assert.hpp"

namespace lifeboat {

// One term of a label selector. `matchLabels` entries are `In` terms with one value.
struct Requirement {
  enum class Operator : std::uint8_t { In, NotIn, Exists, DoesNotExist };
  std::string key;
  Operator op = Operator::In;
  std::vector<std::string> values;

  // `value` is the label's, if there is one.
  [[nodiscard]] bool admits(std::optional<std::string_view> value) const {
    const bool listed = value && std::ranges::count(values, *value) > 0;
    switch (op) {
      case Operator::In:
        return listed;
      case Operator::NotIn:
        return !listed;
      case Operator::Exists:
        return value.has_value();
      case Operator::DoesNotExist:
        return !value;
    }
    assert_exhaustive();
  }
  bool operator==(const Requirement&) const = default;
};

}  // namespace lifeboat
