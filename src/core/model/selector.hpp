#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/assert.hpp"
#include "core/base/text.hpp"

namespace lifeboat {

// One term of a label selector. `matchLabels` entries are `In` terms with one value.
struct Requirement {
  // The last two are only for node affinity.
  enum class Operator : std::uint8_t { In, NotIn, Exists, DoesNotExist, Gt, Lt };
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
      case Operator::Gt:
      case Operator::Lt: {
        const auto number = parse_integer(value.value_or(""));
        const auto bound = values.size() == 1 ? parse_integer(values.front()) : std::nullopt;
        return number && bound && (op == Operator::Gt ? number > bound : number < bound);
      }
    }
    assert_exhaustive();
  }
  auto operator<=>(const Requirement&) const = default;
};

}  // namespace lifeboat
