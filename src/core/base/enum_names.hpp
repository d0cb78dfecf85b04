#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>

// An enum that is stored or shown needs a name for each value, in both directions. One list serves both.
namespace lifeboat {

// `names` is in the order of the enum.
template <class Enum, std::size_t Count>
constexpr std::string_view name_in(const std::array<std::string_view, Count>& names, Enum value) {
  return names.at(std::to_underlying(value));
}

template <class Enum, std::size_t Count>
constexpr std::optional<Enum> parse_in(const std::array<std::string_view, Count>& names, std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

// Of a table whose rows are in the order of an enum.
template <class Row, std::size_t Count>
constexpr std::array<std::string_view, Count> names_in(const std::array<Row, Count>& table) {
  std::array<std::string_view, Count> names;
  std::ranges::transform(table, names.begin(), &Row::name);
  return names;
}

}  // namespace lifeboat
