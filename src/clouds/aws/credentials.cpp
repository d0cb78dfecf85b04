#include "clouds/aws/credentials.hpp"

#include <algorithm>
#include <utility>

#include "runtime/backoff.hpp"

namespace lifeboat::aws {
namespace {

constexpr Duration refresh_ahead = 15min;
// Keys that name no expiry can still be replaced in their file.
constexpr Duration reread_interval = 5min;
constexpr Duration shortest_interval = 1s;

Duration time_to_refresh(const Keys& keys, Time now) {
  if (!keys.expiry) {
    return reread_interval;
  }
  const Duration left = *keys.expiry - now;
  return std::min<Duration>(std::max(left - refresh_ahead, left / 2), 12h);
}

}  // namespace

Credentials::Credentials(Loop& loop, net::Network& network, const Log& log, Settings settings, Environment environment)
    : loop_(loop),
      sources_(loop, network, log, std::move(settings), std::move(environment)),
      failures_(loop, log, "get AWS credentials") {}

Task<Result<Keys>> Credentials::current() {
  if (tasks_.size() == 0) {
    tasks_.spawn(keep_fresh());
  }
  while (!keys_) {
    co_await refreshed_.wait();
  }
  co_return *keys_;
}

void Credentials::reject(const Keys& rejected) {
  if (keys_ && *keys_ && **keys_ == rejected) {
    rejected_ = true;
    refresh_wanted_.notify();
  }
}

Task<> Credentials::keep_fresh() {
  Backoff pauses(shortest_interval, 30s);
  for (;;) {
    const Instant began = loop_.now();
    const Result<Keys> fetched = co_await sources_.fetch();
    const bool same_again = keys_ && *keys_ && fetched && *fetched == **keys_;
    const bool is_progress =
        fetched && !(same_again && rejected_) && fetched->expiry.value_or(Time::max()) > loop_.wall_time();
    const bool old_ones_work = keys_ && *keys_ && (*keys_)->expiry.value_or(Time::max()) > loop_.wall_time();
    if (fetched || !old_ones_work) {
      keys_ = fetched;
    }
    rejected_ = false;
    refreshed_.notify();
    if (fetched) {
      failures_.resolve();
    } else {
      failures_.report(fetched.error().message);
    }
    if (is_progress) {
      pauses.reset();
      co_await refresh_wanted_.wait_for(time_to_refresh(*fetched, loop_.wall_time()));
      co_await loop_.sleep_until(began + shortest_interval);
    } else {
      co_await loop_.sleep(pauses.next(loop_));
    }
  }
}

}  // namespace lifeboat::aws
