#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "app/arguments.hpp"
#include "core/base/find.hpp"

namespace lifeboat::app {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row = collect(std::views::iota(0UZ, to.size() + 1), std::identity());
  for (const char c : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const std::size_t replaced = diagonal + (c == to[column - 1] ? 0 : 1);
      diagonal = std::exchange(row[column], std::min({replaced, row[column] + 1, row[column - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string suggestion(std::string_view typed, const std::vector<std::string_view>& known, std::string_view prefix) {
  std::string_view best;
  std::size_t least = std::min<std::size_t>(typed.size(), 2 + (typed.size() / 8) + 1);
  for (const std::string_view name : known) {
    const std::size_t distance =
        typed.size() >= 3 && name.starts_with(typed) ? 1 : edit_distance(typed.substr(0, 100), name);
    if (distance < least) {
      least = distance;
      best = name;
    }
  }
  return best.empty() ? "" : fmt::format(". Did you mean {}{}?", prefix, best);
}

}  // namespace lifeboat::app
