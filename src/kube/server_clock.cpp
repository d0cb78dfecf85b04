#include "kube/server_clock.hpp"

#include <algorithm>

namespace lifeboat::kube {

Time ServerClock::time_by(const std::optional<Reading>& reading) const {
  return reading ? reading->server + std::chrono::floor<Duration>(loop_->now() - reading->at) : loop_->wall_time();
}

Time ServerClock::now() const {
  const Time own = loop_->wall_time();
  const Time server = time_by(reading_);
  return std::chrono::abs(server - own) > tolerated_skew ? server : own;
}

void ServerClock::observe(Time date, Instant sent) {
  // The header drops the fraction, and was written at some point during the request: that bounds the server's time.
  const Instant arrived = loop_->now();
  const Time latest = date + 1s + std::chrono::ceil<Duration>(arrived - sent);
  const auto agrees = [&](Time time) { return time >= date - tolerated_skew && time <= latest + tolerated_skew; };
  const auto nearest_to = [&](Time time) { return Reading{.server = std::clamp(time, date, latest), .at = arrived}; };
  if (const Time believed = time_by(reading_); agrees(believed)) {
    reading_ = nearest_to(believed);
    dissenters_ = 0;
    return;
  }
  dissenters_ = dissenters_ > 0 && agrees(time_by(dissent_)) ? dissenters_ + 1 : 1;
  dissent_ = nearest_to(time_by(dissenters_ > 1 ? dissent_ : reading_));
  if (dissenters_ == replies_to_agree) {
    reading_ = dissent_;
    dissenters_ = 0;
  }
}

}  // namespace lifeboat::kube
