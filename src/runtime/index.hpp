#pragma once

#include <map>
#include <ranges>
#include <set>
#include <string>

#include "core/base/find.hpp"

namespace lifeboat {

// Finds the keys of a cache by one field of its items.
class Index {
 public:
  // An empty value takes the key out.
  void set(const std::string& key, const std::string& value) {
    if (const auto old = values_.find(key); old != values_.end()) {
      if (old->second == value) {
        return;
      }
      const auto keys = keys_.find(old->second);
      if (keys->second.erase(key); keys->second.empty()) {
        keys_.erase(keys);
      }
      values_.erase(old);
    }
    if (!value.empty()) {
      values_.emplace(key, value);
      keys_[value].insert(key);
    }
  }

  [[nodiscard]] std::set<std::string> find(const std::string& value) const { return value_at(keys_, value); }

  // Those that some key has.
  [[nodiscard]] auto values() const { return std::views::keys(keys_); }

 private:
  std::map<std::string, std::string> values_;
  std::map<std::string, std::set<std::string>> keys_;
};

}  // namespace lifeboat
