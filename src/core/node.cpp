#include "core/node.hpp"

#include <algorithm>

namespace lifeboat {
namespace {

template <class T>
const T* find_by(const std::vector<T>& items, std::string T::* field, std::string_view wanted) {
  const auto found = std::ranges::find(items, wanted, field);
  return found == items.end() ? nullptr : &*found;
}

}  // namespace

const Notice* Node::find_notice(std::string_view notice) const { return find_by(notices, &Notice::name, notice); }

const Unreadable* Node::find_unreadable(std::string_view notice) const {
  return find_by(unreadable_notices, &Unreadable::name, notice);
}

const Condition* Node::find_condition(std::string_view type) const {
  return find_by(conditions, &Condition::type, type);
}

}  // namespace lifeboat
