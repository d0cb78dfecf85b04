#include "kube/reflector.hpp"

#include <utility>

#include "core/base/text.hpp"
#include "kube/paging.hpp"
#include "kube/requests.hpp"
#include "kube/watch_stream.hpp"

namespace lifeboat::kube {
namespace {

constexpr Duration time_between_watch_attempts = 1min;
// A watch that ends sooner than this did not really work.
constexpr Duration healthy_watch = 1s;
// Something may be in the way of watches alone, so after this many a list is tried as well.
constexpr int max_failed_watches = 3;
constexpr Duration tolerated_outage = 3s;
// Between one watch and the next.
constexpr Duration tolerated_gap = 1s;
// A watch that is resumed brings what it has missed just after its headers.
constexpr Duration time_to_catch_up = 500ms;

std::unexpected<ApiError> malformed(std::string message) {
  return std::unexpected(ApiError{.message = std::move(message)});
}

}  // namespace

Reflector::Reflector(Client& client, const Log& log, Query query, Store& store)
    : client_(client),
      query_(std::move(query)),
      store_(store),
      reading_(client.loop(), log, "read " + query_.what),
      watching_(client.loop(), log.with("fallback", "polling"), "watch " + query_.what) {
  if (!query_.only_name.empty()) {
    query_.field_selector = "metadata.name=" + query_.only_name;
  }
}

Task<> Reflector::run() {
  Loop& loop = client_.loop();
  can_resume_ = false;  // This may be a new start, after an exception.
  for (Backoff pauses(200ms, 4s);;) {
    ApiResult<> result;
    if (!can_resume_ || failed_watches_ >= max_failed_watches) {
      result = co_await list_or_get();
    }
    if (!result) {
      note_failure(result.error());
    }
    if (!result || failed_watches_ > 0) {
      const bool can_wait = !result && result.error().code == 403 && query_.poll_interval > 4s;
      co_await loop.sleep(
          std::max(can_wait ? query_.poll_interval : pauses.next(loop), result ? 0ms : result.error().retry_after));
    }
    if (!can_resume_) {
      continue;
    }
    const Instant began = loop.now();
    result = co_await follow();
    if (loop.now() - began >= healthy_watch && !out_of_touch_since_) {
      pauses.reset();
      failed_watches_ = 0;
    }
    if (!result) {
      ++failed_watches_;
      can_resume_ = can_resume_ && result.error().code != 410;
      note_failure(result.error());
      co_await loop.sleep(result.error().retry_after);
    }
  }
}

Result<> Reflector::health() const {
  if (out_of_touch_since_ && client_.loop().now() - *out_of_touch_since_ >= tolerated_outage) {
    return fail("{} cannot be read: {}", query_.what, last_error_);
  }
  return {};
}

bool Reflector::is_current() const {
  const Instant now = client_.loop().now();
  return !out_of_touch_since_ && now - unanswered_since_.value_or(now) < tolerated_gap && now >= current_from_;
}

std::string Reflector::why_outdated() const {
  if (const Result<> in_touch = health(); !in_touch) {
    return in_touch.error().message;
  }
  const bool is_slow = unanswered_since_ && client_.loop().now() - *unanswered_since_ >= tolerated_outage;
  return is_slow ? query_.what + " cannot be read: the API server has not answered" : "";
}

void Reflector::note_contact() {
  unanswered_since_.reset();
  out_of_touch_since_.reset();
  reading_.resolve();
}

void Reflector::note_failure(const ApiError& error) {
  if (error.code == 404 && query_.on_not_found) {
    query_.on_not_found();
  }
  unanswered_since_ = unanswered_since_.value_or(client_.loop().now());
  if (error.code != 410) {  // Falling behind is ordinary, and the next list mends it.
    last_error_ = error.text();
    out_of_touch_since_ = out_of_touch_since_.value_or(client_.loop().now());
    reading_.report(last_error_);
  }
}

Task<ApiResult<>> Reflector::list_or_get() {
  const Instant began = client_.loop().now();
  unanswered_since_ = unanswered_since_.value_or(began);
  auto result = co_await list();
  time_of_list_ = client_.loop().now() - began;
  if (!result && result.error().code == 403 && !query_.only_name.empty()) {
    result = co_await get_only_object();
  }
  if (result) {
    can_resume_ = true;
    note_contact();
  } else if (result.error().code == 403) {
    store_.forbid();
  }
  co_return result;
}

std::string Query::filter() const {
  const auto parameter = [](std::string_view name, const std::string& value) {
    return value.empty() ? "" : fmt::format("&{}={}", name, net::url_encode(value));
  };
  return parameter("labelSelector", label_selector) + parameter("fieldSelector", field_selector);
}

Task<ApiResult<>> Reflector::list() {
  store_.begin_list();
  const auto version = co_await list_objects(client_, query_, [this](JsonView object) {
    last_listed_ = client_.loop().now();
    store_.add_to_list(object);
  });
  // An idle cache of the server's may never reach that version.
  query_.start_from_cache = query_.start_from_cache && query_.not_older_than.empty();
  CO_RETURN_IF_ERROR(version);
  version_ = *version;
  query_.start_from_cache = false;  // Another server's cache could take us back in time.
  note_contact();                   // Before the listeners are told, who may ask whether it is current.
  store_.end_list(parse_integer(version_));
  co_return {};
}

Task<ApiResult<>> Reflector::list_ahead(std::string field_selector, std::function<void(JsonView)> take) {
  Query narrowed = query_;
  narrowed.field_selector = field_selector.empty() ? query_.field_selector : std::move(field_selector);
  narrowed.start_from_cache = false;
  const auto listed = co_await list_objects(client_, narrowed, [&](JsonView object) {
    if (parse_integer(object["metadata"]["resourceVersion"].text()) > parse_integer(version_)) {
      take(object);
    }
  });
  co_return listed ? ApiResult<>() : std::unexpected(listed.error());
}

Task<ApiResult<>> Reflector::get_only_object() {
  const auto reply = co_await client_.call({.path = query_.path + "/" + net::url_encode(query_.only_name)});
  CO_RETURN_IF_ERROR(kube::ignore_not_found(reply));
  version_.clear();
  store_.begin_list();
  if (reply) {
    store_.add_to_list(JsonView(*reply));
  }
  store_.end_list(std::nullopt);
  co_return {};
}

Task<> Reflector::yield_to_evictions(Duration longest) {
  constexpr Duration time_between_looks = 100ms;
  Loop& loop = client_.loop();
  const Instant began = loop.now();
  const Instant limit = began + longest;
  behind_until_ = limit + longest;
  co_await loop.yield();  // Those who have waited for the list ask for their evictions first.
  for (bool is_idle = false; !is_idle && hurried_.use_count() == 1 && loop.now() < limit;) {
    is_idle = co_await client_.queue().wait_until_idle(std::min(limit, loop.now() + time_between_looks));
  }
  behind_until_ = loop.now() + (loop.now() - began);
}

// Returns when the watch has failed, or when it is time to poll.
Task<ApiResult<>> Reflector::follow() {
  const Loop& loop = client_.loop();
  if (const Duration longest = std::exchange(query_.yields_to_evictions, 0s); longest > 0s) {
    co_await yield_to_evictions(longest);
  }
  while (loop.now() >= poll_until_) {
    const Instant began = loop.now();
    const std::string from = version_;
    unanswered_since_ = unanswered_since_.value_or(began);
    const auto watched = co_await watch();
    if (!watched && (watched.error().code == 403 || watched.error().code == 405)) {
      unanswered_since_.reset();
      watching_.report(watched.error().text());
      poll_until_ = loop.now() + std::max(time_between_watch_attempts, query_.idle_poll_interval);
    } else if (!watched) {
      co_return watched;
    } else if (loop.now() - began < healthy_watch && version_ == from) {  // The server also ends one that falls behind.
      co_return malformed("the watch ended at once");
    }
  }
  co_await await_next_poll();
  can_resume_ = false;
  failed_watches_ = 0;
  co_return {};
}

Reflector::Interest Reflector::poll_every(Duration interval) {
  Interest interest = interests_[interval].lock();
  if (!interest) {
    interests_[interval] = interest = std::make_shared<Duration>(interval);
  }
  return interest;
}

Task<> Reflector::await_next_poll() {
  // Of all the Nodes of a large cluster, say.
  constexpr int rest_per_poll = 4;
  Loop& loop = client_.loop();
  const Instant listed = loop.now();
  for (bool is_due = false; !is_due;) {
    co_await loop.sleep(query_.poll_interval);
    std::erase_if(interests_, [](const auto& entry) { return entry.second.expired(); });
    const Duration wanted = interests_.empty() ? query_.idle_poll_interval : interests_.begin()->first;
    is_due = query_.idle_poll_interval == 0s ||
             loop.now() - listed >= std::max<Instant::duration>(wanted, rest_per_poll * time_of_list_);
  }
}

Task<ApiResult<>> Reflector::watch() {
  // Where nothing probes the connection, only a watch that overruns its time shows it to be dead.
  const Duration shortest = client_.streams_are_probed() ? 5min : 10s;
  const auto length = std::chrono::ceil<Seconds>(shortest * (1 + client_.loop().random()));
  std::optional<ApiError> failure;
  WatchStream events([&](std::string_view type, JsonView object) { return take_event(type, object, failure); });
  const auto streamed = co_await client_.stream(
      fmt::format("{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}{}", query_.path,
                  length.count(), net::url_encode(version_), query_.filter()),
      length + 5s, [&](std::string_view piece) {
        if (unanswered_since_ && !is_current()) {
          current_from_ = client_.loop().now() + time_to_catch_up;
        }
        note_contact();
        Result<> taken = events.feed(piece);
        can_resume_ = can_resume_ && taken;
        return taken;
      });
  co_return failure ? std::unexpected(*failure) : streamed;
}

Result<> Reflector::take_event(std::string_view type, JsonView object, std::optional<ApiError>& failure) {
  if (type == "ERROR") {
    failure = ApiError::from_status(object, object["code"].integer() == 410 ? 410 : 500);
    return fail("the watch failed");
  }
  watching_.resolve();
  // Before the store is told, so that an object that it fails on is not brought again and again.
  if (const std::string version = object["metadata"]["resourceVersion"].text(); !version.empty()) {
    version_ = version;
  }
  if (type == "ADDED" || type == "MODIFIED") {
    store_.update(object);
  } else if (type == "DELETED") {
    store_.remove(object);
  }
  return {};
}

}  // namespace lifeboat::kube
