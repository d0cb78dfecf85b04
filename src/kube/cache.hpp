#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/base/find.hpp"
#include "core/base/text.hpp"
#include "kube/reflector.hpp"
#include "runtime/listeners.hpp"
#include "runtime/supervise.hpp"
#include "runtime/task_group.hpp"

// Decisions read the cluster many times a second, and must not each ask the API server.
namespace lifeboat::kube {

enum class CacheState : std::uint8_t { Loading, Ready, Forbidden };

// A live copy of the objects that a query matches, for as long as it exists. It keeps what `decode` makes of each,
// never the JSON. Keys are "name", or "namespace/name". An item keeps its address until it goes.
// Its listeners are told of each object that came, changed or went, and with a null pointer of a new state.
template <class T>
class Cache final : Reflector::Store, public Listeners<T> {
 public:
  using Items = std::map<std::string, T, std::less<>>;
  using Subscription = Listeners<T>::Subscription;

  Cache(Client& client, const Log& log, Query query, std::function<T(JsonView)> decode)
      : loop_(client.loop()),
        decode_(std::move(decode)),
        reflector_(client, log, std::move(query), *this),
        tasks_(client.loop()) {
    tasks_.spawn(retry_on_exception(loop_, "a watch", [this] { return reflector_.run(); }));
  }

  [[nodiscard]] CacheState state() const { return state_; }
  [[nodiscard]] bool is_ready() const { return state_ == CacheState::Ready; }
  [[nodiscard]] Result<> health() const { return reflector_.health(); }
  // A decision that the objects may forbid waits while it is not current. Nobody is told when that begins or ends.
  [[nodiscard]] bool is_current() const { return is_ready() && reflector_.is_current(); }
  // Why it is not, once that has lasted. A first list that is only slow has no such reason.
  [[nodiscard]] std::string read_error() const {
    const Result<> in_touch = health();
    if (!in_touch) {
      return in_touch.error().message;
    }
    return is_ready() ? reflector_.why_outdated() : "";
  }
  // It is not current, and worth waiting for.
  [[nodiscard]] bool is_awaited() const { return !is_current() && read_error().empty(); }
  [[nodiscard]] const Items& items() const { return items_; }
  [[nodiscard]] Reflector::Interest poll_every(Duration interval) { return reflector_.poll_every(interval); }
  [[nodiscard]] std::shared_ptr<void> watch_at_once() { return reflector_.watch_at_once(); }
  [[nodiscard]] bool has_yielded_lately() const { return reflector_.has_yielded_lately(); }
  [[nodiscard]] Instant last_listed() const { return reflector_.last_listed(); }
  [[nodiscard]] const std::string& version() const { return reflector_.version(); }
  [[nodiscard]] const T* find(std::string_view key) const { return find_value(items_, key); }
  [[nodiscard]] std::vector<const T*> pointers() const {
    return collect(items_, [](const auto& entry) { return &entry.second; });
  }

  // Takes in an object that a call returned, so that the next decision need not wait for the watch.
  void update_from_response(JsonView object) {
    if (items_.contains(key_of(object))) {
      take_ahead(object);
    }
  }

  // Takes in all that a fresh list has and the watch has yet to bring. The watch goes on meanwhile.
  Task<ApiResult<>> catch_up(std::string field_selector = "") {
    return reflector_.list_ahead(std::move(field_selector), [this](JsonView object) { take_ahead(object); });
  }

 private:
  static std::string key_of(JsonView object) {
    const JsonView metadata = object["metadata"];
    const std::string space = metadata["namespace"].text();
    return space.empty() ? metadata["name"].text() : space + "/" + metadata["name"].text();
  }

  void take_ahead(JsonView object) {
    if (taken_while_listing_) {
      taken_while_listing_->insert(key_of(object));
    }
    update(object);
  }

  void begin_list() override {
    listed_.clear();
    unchanged_.clear();
    taken_while_listing_.emplace();
  }

  void add_to_list(JsonView object) override {
    std::string key = key_of(object);
    if (const T* known = find(key);
        known != nullptr && known->resource_version == object["metadata"]["resourceVersion"].text()) {
      unchanged_.push_back(known);
    } else if (!key.empty()) {
      listed_.insert_or_assign(std::move(key), decode_(object));
    }
  }

  void end_list(std::optional<std::int64_t> version) override {
    std::vector<const T*> kept = std::exchange(unchanged_, {});
    // A slow list must not take the cache back to before our own writes.
    const auto taken = std::exchange(taken_while_listing_, std::nullopt);
    for (const std::string& key : *taken) {
      if (const T* known = find(key); known != nullptr && version && parse_integer(known->resource_version) > version) {
        listed_.erase(key);
        kept.push_back(known);
      }
    }
    std::ranges::sort(kept);
    std::vector<typename Items::node_type> gone;
    std::vector<const T*> changed;
    for (auto entry = items_.begin(); entry != items_.end();) {
      const auto each = entry++;
      if (!listed_.contains(each->first) && !std::ranges::binary_search(kept, &each->second)) {
        changed.push_back(&gone.emplace_back(items_.extract(each)).mapped());
      }
    }
    while (!listed_.empty()) {
      auto fresh = listed_.extract(listed_.begin());
      changed.push_back(&items_.insert_or_assign(std::move(fresh.key()), std::move(fresh.mapped())).first->second);
    }
    std::ranges::for_each(changed, [this](const T* item) { notify(item); });
    enter(CacheState::Ready);
  }

  void update(JsonView object) override {
    std::string key = key_of(object);
    // After update_from_response(), the watch still delivers what came before.
    const T* known = find(key);
    const auto version = parse_integer(object["metadata"]["resourceVersion"].text());
    if (key.empty() || (known != nullptr && version && version <= parse_integer(known->resource_version))) {
      return;
    }
    notify(&items_.insert_or_assign(std::move(key), decode_(object)).first->second);
  }

  void remove(JsonView object) override {
    if (const auto entry = items_.extract(key_of(object))) {
      notify(&entry.mapped());
    }
  }

  // What was known stays known: a drain is better carried on than dropped.
  void forbid() override {
    if (state_ == CacheState::Loading) {
      enter(CacheState::Forbidden);
    }
  }

  void enter(CacheState state) {
    if (state_ != state) {
      state_ = state;
      notify(nullptr);
    }
  }

  // A listener that fails on one object must not cost the watch of all the others.
  void notify(const T* changed) const {
    try {
      Listeners<T>::notify(changed);
    } catch (const std::exception& failure) {
      loop_.on_task_failure(changed != nullptr ? changed->name : "a watch", failure);
    }
  }

  Loop& loop_;
  std::function<T(JsonView)> decode_;
  Items items_;
  // Of a list that is under way: what is new or changed, and what is as it was.
  Items listed_;
  std::vector<const T*> unchanged_;
  std::optional<std::set<std::string>> taken_while_listing_;
  CacheState state_ = CacheState::Loading;
  Reflector reflector_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::kube
