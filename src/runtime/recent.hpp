#pragma once

#include <cstddef>
#include <deque>
#include <set>
#include <string>

namespace lifeboat {

// A set that forgets its oldest members beyond a bound.
class Recent {
 public:
  explicit Recent(std::size_t capacity) : capacity_(capacity) {}

  // Returns whether the key is new.
  bool insert(const std::string& key) {
    if (!members_.insert(key).second) {
      return false;
    }
    order_.push_back(key);
    if (order_.size() > capacity_) {
      members_.erase(order_.front());
      order_.pop_front();
    }
    return true;
  }
  [[nodiscard]] bool contains(const std::string& key) const { return members_.contains(key); }

 private:
  std::size_t capacity_;
  std::set<std::string> members_;
  std::deque<std::string> order_;
};

}  // namespace lifeboat
