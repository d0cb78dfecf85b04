#pragma once

#include <algorithm>
#include <memory>

// Searches that return null where the standard ones return an end iterator.
namespace lifeboat {

template <class Range, class Predicate>
auto* find_pointer(Range&& items, Predicate is_wanted) {
  const auto found = std::ranges::find_if(items, is_wanted);
  return found == items.end() ? nullptr : std::addressof(*found);
}

template <class Map, class Key>
auto* find_value(Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : std::addressof(found->second);
}

}  // namespace lifeboat
