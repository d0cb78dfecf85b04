#pragma once

#include <optional>
#include <string>

#include "kube/cache.hpp"
#include "kube/discovery.hpp"
#include "kube/paging.hpp"

namespace lifeboat::kube {

struct DiscoveredQuery {
  std::string what;  // Completes "Cannot read ...", such as "the Pauses".
  Resource resource;
  std::string namespace_name;
  std::string label_selector;
  Discovery::Pace pace;
  Duration poll_interval = 5s;    // How often it is listed where it may not be watched.
  bool may_be_forbidden = false;  // A forbidden list then counts as an empty one.
};

// A Cache of a resource that the cluster need not have. Without it, there are no items.
template <class T>
class DiscoveredCache : NonCopyable, public Listeners<T> {
 public:
  DiscoveredCache(Client& client, const Log& log, DiscoveredQuery query, T (*decode)(JsonView))
      : client_(client),
        log_(log),
        query_(std::move(query)),
        decode_(decode),
        discovery_(client, log, query_.resource, query_.pace,
                   [this](const std::optional<Served>& served) { follow(served); }) {}

  [[nodiscard]] std::optional<Served> served() const { return discovery_.served(); }
  [[nodiscard]] bool is_ready() const { return cache_ && cache_->is_ready(); }
  // Whether it has been read, or is known to be absent or forbidden.
  [[nodiscard]] bool has_synced() const {
    return cache_ ? cache_->state() != CacheState::Loading : discovery_.has_answer();
  }
  [[nodiscard]] bool is_forbidden() const { return cache_ && cache_->state() == CacheState::Forbidden; }
  // Why it has not been read, or is no longer current. Nobody is told when that begins or ends.
  [[nodiscard]] std::string read_error() const {
    if (!cache_) {
      return discovery_.has_answer() || discovery_.read_error().empty()
                 ? ""
                 : fmt::format("{} cannot be read: {}", query_.what, discovery_.read_error());
    }
    if (is_forbidden()) {
      return query_.may_be_forbidden ? "" : "Lifeboat may not list " + query_.resource.text();
    }
    return cache_->read_error();
  }
  // It is not current, and worth waiting for.
  [[nodiscard]] bool is_awaited() const {
    return cache_ ? !is_forbidden() && cache_->is_awaited() : !has_synced() && read_error().empty();
  }

  [[nodiscard]] const Cache<T>::Items& items() const {
    static const typename Cache<T>::Items none;
    return cache_ ? cache_->items() : none;
  }
  [[nodiscard]] const T* find(std::string_view key) const { return cache_ ? cache_->find(key) : nullptr; }
  void update_from_response(JsonView object) {
    if (cache_) {
      cache_->update_from_response(object);
    }
  }
  // For a decision that a watch which lags unseen must not make.
  Task<ApiResult<std::vector<T>>> list_afresh() {
    const auto where = served();
    if (!where || (is_forbidden() && query_.may_be_forbidden)) {
      co_return std::vector<T>{};
    }
    co_return co_await list_all(
        client_, {.path = where->path(query_.namespace_name), .label_selector = query_.label_selector}, decode_);
  }
  void rediscover() { discovery_.rediscover(); }

 private:
  void follow(const std::optional<Served>& served) {
    cache_.reset();
    if (served) {
      cache_.emplace(client_, log_,
                     Query{.what = query_.what,
                           .path = served->path(query_.namespace_name),
                           .label_selector = query_.label_selector,
                           .poll_interval = query_.poll_interval,
                           .on_not_found = [this] { discovery_.confirm(); }},
                     decode_);
      subscription_ = cache_->subscribe([this](const T* changed) { this->notify(changed); });
    }
    this->notify(nullptr);
  }

  Client& client_;
  Log log_;
  DiscoveredQuery query_;
  T (*decode_)(JsonView);
  std::optional<Cache<T>> cache_;
  Cache<T>::Subscription subscription_;
  Discovery discovery_;
};

}  // namespace lifeboat::kube
