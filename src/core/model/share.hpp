#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "core/base/text.hpp"

namespace lifeboat {

// A number of nodes: "3", or "10%" of some whole.
struct Share {
  std::size_t amount = 0;
  bool percent = false;

  static std::optional<Share> parse(std::string_view text) {
    const bool is_percent = text.ends_with('%');
    const auto number = parse_integer(text.substr(0, text.size() - (is_percent ? 1 : 0)));
    if (!number || *number < 0 || (is_percent && *number > 100)) {
      return std::nullopt;
    }
    return Share{.amount = static_cast<std::size_t>(*number), .percent = is_percent};
  }
  [[nodiscard]] std::string text() const { return std::to_string(amount) + (percent ? "%" : ""); }
  bool operator==(const Share&) const = default;

  [[nodiscard]] std::size_t rounded_up(std::size_t whole) const {
    return percent ? ((whole * amount) + 99) / 100 : amount;
  }
  [[nodiscard]] std::size_t rounded_down(std::size_t whole) const { return percent ? whole * amount / 100 : amount; }
};

}  // namespace lifeboat
