#pragma once

#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "kube/client.hpp"
#include "runtime/task_group.hpp"

namespace lifeboat::guard {

// Objects that Lifeboat may get and not watch. Each is read when it is first asked for, and again for as long as it is.
template <class Key, class Value>
class Lookups : NonCopyable {
 public:
  using Read = std::function<Task<kube::ApiResult<Value>>(Key)>;

  Lookups(Loop& loop, Read read, std::function<void()> on_read)
      : loop_(loop), read_(std::move(read)), on_read_(std::move(on_read)) {}

  // Null until it has been read. The pointer holds until the loop next runs.
  const Value* get(const Key& key) {
    if (!entries_.contains(key) && entries_.size() >= max_entries) {
      return nullptr;
    }
    const auto [entry, is_new] = entries_.try_emplace(key);
    if (is_new) {
      tasks_.spawn(keep_fresh(key));
    }
    entry->second.is_wanted = true;
    return entry->second.value ? &*entry->second.value : nullptr;
  }

 private:
  static constexpr std::size_t max_entries = 4096;
  struct Entry {
    std::optional<Value> value;
    bool is_wanted = false;
  };

  Task<> keep_fresh(Key key) {
    for (Entry& entry = entries_.at(key); entry.is_wanted;) {
      auto value = co_await read_(key);
      entry.is_wanted = false;
      if (value) {
        entry.value = std::move(*value);
        on_read_();
      }
      co_await loop_.sleep(value ? 30s : 2s);
    }
    entries_.erase(key);
  }

  Loop& loop_;
  Read read_;
  std::function<void()> on_read_;
  std::map<Key, Entry> entries_;
  TaskGroup tasks_{loop_};
};

}  // namespace lifeboat::guard
