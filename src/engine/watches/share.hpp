#pragma once

#include <map>
#include <memory>

namespace lifeboat::engine {

// The object that `known` points to, or a new one if nobody holds that any more.
template <class T, class... Arguments>
std::shared_ptr<T> share(std::weak_ptr<T>& known, Arguments&&... arguments) {
  auto shared = known.lock();
  if (!shared) {
    shared = std::make_shared<T>(std::forward<Arguments>(arguments)...);
    known = shared;
  }
  return shared;
}

template <class Key, class T, class... Arguments>
std::shared_ptr<T> share(std::map<Key, std::weak_ptr<T>>& known, const Key& key, Arguments&&... arguments) {
  // Sweeping for each new key would be quadratic in a storm.
  if (constexpr std::size_t sweep_every = 64; !known.contains(key) && known.size() % sweep_every == 0) {
    std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
  }
  return share(known[key], std::forward<Arguments>(arguments)...);
}

}  // namespace lifeboat::engine
