#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "kube/cache.hpp"

// One watch can serve a thousand drains, if each hears only of its own node's objects.
namespace lifeboat::engine {

// `T` has a node_name and a full_name(). With `key_of`, the objects are sorted by that in place of their node.
template <class T>
class ByNode : NonCopyable {
 public:
  ByNode(kube::Client& client, const Log& log, kube::Query query, T (*decode)(JsonView),
         std::function<std::string(const T&)> key_of = &T::node_name)
      : ByNode(std::make_shared<kube::Cache<T>>(client, log, std::move(query), decode), std::move(key_of)) {}
  // A further index of a cache that exists.
  ByNode(std::shared_ptr<kube::Cache<T>> cache, std::function<std::string(const T&)> key_of)
      : key_of_(std::move(key_of)),
        cache_(std::move(cache)),
        subscription_(cache_->subscribe([this](const T* changed) { on_change(changed); })) {
    std::ranges::for_each(cache_->items(), [this](const auto& entry) { on_change(&entry.second); });
  }

  [[nodiscard]] kube::Cache<T>& cache() { return *cache_; }
  [[nodiscard]] const std::shared_ptr<kube::Cache<T>>& shared_cache() const { return cache_; }

  // The pointers hold until the loop next runs.
  [[nodiscard]] std::vector<const T*> on(const std::string& node_name) const {
    const auto found = nodes_.find(node_name);
    return found == nodes_.end() ? std::vector<const T*>{} : found->second.items;
  }

  template <class Predicate>
  [[nodiscard]] bool has_any(const std::string& node_name, Predicate predicate) const {
    const auto found = nodes_.find(node_name);
    return found != nodes_.end() && std::ranges::any_of(found->second.items, predicate);
  }

  // The listener hears of that node's objects, and with a null pointer of the cache's state.
  [[nodiscard]] Listeners<T>::Subscription subscribe(const std::string& node_name, Listeners<T>::Listener listener) {
    return nodes_[node_name].listeners.subscribe(std::move(listener));
  }

 private:
  struct Entry {
    std::vector<const T*> items;
    Listeners<T> listeners;
  };
  using Entries = std::map<std::string, Entry>;

  void on_change(const T* changed) {
    if (changed == nullptr) {
      std::ranges::for_each(nodes_, [](const auto& entry) { entry.second.listeners.notify(nullptr); });
      return;
    }
    const bool is_present = cache_->find(changed->full_name()) == changed;
    const std::string key = key_of_(*changed);
    auto place = places_.find(changed);
    // A namesake on another node takes over the item.
    if (place != places_.end() && (!is_present || place->second->first != key)) {
      const auto left = place->second;
      places_.erase(place);
      place = places_.end();
      std::erase(left->second.items, changed);
      left->second.listeners.notify(changed);
      if (left->second.items.empty() && left->second.listeners.has_no_listener()) {
        nodes_.erase(left);
      }
    }
    if (!is_present) {
      return;
    }
    if (place == places_.end()) {
      place = places_.emplace(changed, nodes_.try_emplace(key).first).first;
      place->second->second.items.push_back(changed);
    }
    place->second->second.listeners.notify(changed);
  }

  std::function<std::string(const T&)> key_of_;
  std::shared_ptr<kube::Cache<T>> cache_;
  Entries nodes_;
  std::unordered_map<const T*, typename Entries::iterator> places_;
  Listeners<T>::Subscription subscription_;
};

}  // namespace lifeboat::engine
