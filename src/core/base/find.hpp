#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

// What the standard library lacks: searches that return null in place of an end iterator, and std::ranges::to.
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

// A copy of the value at that key, or `fallback`.
template <class Map, class Key>
Map::mapped_type value_at(const Map& map, const Key& key, const typename Map::mapped_type& fallback = {}) {
  const auto* found = find_value(map, key);
  return found != nullptr ? *found : fallback;
}

// For an optional or a text that keeps the first value that it is given.
template <class T, class Value>
void set_if_empty(T& target, Value&& value) {
  if (target == T{}) {
    target = std::forward<Value>(value);
  }
}

template <class Range, class Value, class Projection>
auto* find_by(Range&& items, const Value& wanted, Projection projection) {
  return find_pointer(items, [&](const auto& each) { return std::invoke(projection, each) == wanted; });
}

// What `transform` makes of each item.
template <class Container, class Range, class Transform>
Container collect(Range&& items, Transform transform) {
  Container collected;
  std::ranges::for_each(items, [&](auto&& item) { collected.emplace_back(std::invoke(transform, item)); });
  return collected;
}

template <class Range, class Transform>
auto collect(Range&& items, Transform transform) {
  using Item = std::remove_cvref_t<std::invoke_result_t<Transform, std::ranges::range_reference_t<Range>>>;
  return collect<std::vector<Item>>(items, transform);
}

template <class Container, class Range>
void append(Container& to, const Range& more) {
  to.insert(to.end(), more.begin(), more.end());
}

}  // namespace lifeboat
