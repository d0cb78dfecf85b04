#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

namespace lifeboat {

// A set that forgets its oldest members beyond a bound. It keeps 64-bit hashes, so its size is fixed from the start.
class Recent {
 public:
  explicit Recent(std::size_t capacity) : hashes_(capacity) {}

  // Returns whether the key is new.
  bool insert(const std::string& key) {
    if (contains(key)) {
      return false;
    }
    hashes_[next_] = hash_of(key);
    next_ = (next_ + 1) % hashes_.size();
    return true;
  }
  [[nodiscard]] bool contains(const std::string& key) const {
    return std::ranges::find(hashes_, hash_of(key)) != hashes_.end();
  }

 private:
  // Never zero, which marks a free place.
  static std::size_t hash_of(const std::string& key) { return std::hash<std::string>()(key) | 1U; }

  std::vector<std::size_t> hashes_;
  std::size_t next_ = 0;
};

}  // namespace lifeboat
