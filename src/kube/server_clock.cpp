#include "kube/server_clock.hpp"

#include <algorithm>

namespace lifeboat::kube {

std::optional<Time> ServerClock::server_time() const {
  if (!reading_) {
    return std::nullopt;
  }
  return reading_->server + std::chrono::floor<Duration>(loop_->now() - reading_->at);
}

Time ServerClock::now() const {
  const Time own = loop_->wall_time();
  const Time server = server_time().value_or(own);
  return std::chrono::abs(server - own) > tolerated_skew ? server : own;
}

void ServerClock::observe(Time date, Instant sent) {
  // The header drops the fraction, and was written at some point during the request: that bounds the server's time.
  const Instant arrived = loop_->now();
  const Time latest = date + 1s + std::chrono::ceil<Duration>(arrived - sent);
  reading_ = {.server = std::clamp(server_time().value_or(loop_->wall_time()), date, latest), .at = arrived};
}

}  // namespace lifeboat::kube
