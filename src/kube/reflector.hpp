#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "kube/client.hpp"
#include "runtime/log.hpp"

// A watch breaks, expires, or is forbidden. This hides all that from a cache.
namespace lifeboat::kube {

// A set of objects to follow.
struct Query {
  std::string what;  // For the log: "the node's pods".
  std::string path;
  std::string field_selector;
  std::string label_selector;
  // Follow this one object, which takes no more than the right to `get` it.
  std::string only_name;
  // The first list may come from the server's cache. That is no older than a watch, which the same cache feeds, and
  // for one node's pods it saves the server a scan of all pods.
  bool start_from_cache = false;
  std::string not_older_than;  // With that: a resourceVersion that the same resource's watch or list has given.
  // In a storm, the watch starts up to this much later, after the evictions have been answered. It misses nothing by
  // that, and the server is spared reporting each eviction while it is still busy with the others.
  Duration yields_to_evictions{};
  Duration poll_interval = 1s;  // Without the right to watch.
  // If set, it polls only this often, but while someone has an interest.
  Duration idle_poll_interval{};
  std::function<void()> on_not_found;  // The server no longer has the resource.

  // The selectors, as parameters that each start with "&".
  [[nodiscard]] std::string filter() const;
};

// Keeps a Store equal to the API server's objects: lists them, and watches them. A watch that breaks is resumed, and
// only one that cannot be leads to a new list. Without the right to watch, it polls.
class Reflector : NonCopyable {
 public:
  class Store : NonCopyable {
   public:
    virtual ~Store() = default;
    virtual void begin_list() = 0;
    virtual void add_to_list(JsonView object) = 0;
    virtual void end_list(std::optional<std::int64_t> version) = 0;
    virtual void update(JsonView object) = 0;
    virtual void remove(JsonView object) = 0;
    virtual void forbid() = 0;
  };

  Reflector(Client& client, const Log& log, Query query, Store& store);
  Task<> run();
  // Has it poll at least that often, for as long as the result is held.
  using Interest = std::shared_ptr<Duration>;
  [[nodiscard]] Interest poll_every(Duration interval);
  // The watch does not yield to evictions while the result is held.
  [[nodiscard]] std::shared_ptr<void> watch_at_once() const { return hurried_; }
  // Whether the watch has yet to start because evictions go first, or may still be bringing what it missed meanwhile.
  [[nodiscard]] bool has_yielded_lately() const { return client_.loop().now() < behind_until_; }
  [[nodiscard]] const std::string& version() const { return version_; }
  // When a list last brought an object.
  [[nodiscard]] Instant last_listed() const { return last_listed_; }
  // It fails once the store has been out of touch with the server for a few seconds.
  [[nodiscard]] Result<> health() const;
  // Whether a change would reach the store now. That ends with the first failure, and when a request is slow.
  [[nodiscard]] bool is_current() const;
  // Why it has not been so for a few seconds, or empty.
  [[nodiscard]] std::string why_outdated() const;
  // Lists, and passes on the objects that are newer than all that the store has been told. Since the watch is still
  // short of them, it will also tell when they go.
  Task<ApiResult<>> list_ahead(std::string field_selector, std::function<void(JsonView)> take);

 private:
  Task<ApiResult<>> list();
  Task<ApiResult<>> get_only_object();
  Task<ApiResult<>> list_or_get();
  Task<> yield_to_evictions(Duration longest);
  Task<ApiResult<>> follow();
  Task<ApiResult<>> watch();
  Task<> await_next_poll();
  void note_contact();
  void note_failure(const ApiError& error);
  Result<> take_event(std::string_view type, JsonView object, std::optional<ApiError>& failure);

  Client& client_;
  Query query_;
  Store& store_;
  FailureLog reading_;
  FailureLog watching_;
  std::string version_;
  bool can_resume_ = false;
  int failed_watches_ = 0;  // In a row.
  Instant poll_until_;
  Instant::duration time_of_list_{};
  std::map<Duration, std::weak_ptr<Duration>> interests_;
  std::shared_ptr<void> hurried_ = query_.yields_to_evictions > 0s ? std::make_shared<bool>() : nullptr;
  std::optional<Instant> out_of_touch_since_;
  std::string last_error_;
  std::optional<Instant> unanswered_since_;
  Instant current_from_;
  Instant behind_until_;
  Instant last_listed_;
};

}  // namespace lifeboat::kube
