#include "kube/cluster_clock.hpp"

#include <algorithm>

namespace lifeboat::kube {
namespace {

// How long the API server must keep to a time for that to count with no second clock.
constexpr Duration time_to_believe_server = 1min;
// Drift is corrected long before it comes to this, so a larger difference is a jump.
constexpr Duration max_drift = 30s;
constexpr Duration usual_age_of_third_clock = 5min;

}  // namespace

ClusterClock::ClusterClock(const Loop& loop, bool trusts_server)
    : loop_(&loop), trusts_server_(trusts_server), reading_{.time = loop.wall_time(), .at = loop.now()} {}

Time ClusterClock::time_by(const Reading& reading) const {
  return reading.time + std::chrono::floor<Duration>(loop_->now() - reading.at);
}

void ClusterClock::observe(Time date, Instant sent) {
  // The header drops the fraction, and was written at some point during the request: that bounds the server's time.
  const Instant arrived = loop_->now();
  const Time latest = date + 1s + std::chrono::ceil<Duration>(arrived - sent);
  const auto agrees = [&](Time time) { return time >= date - tolerated_skew && time <= latest + tolerated_skew; };
  if (agrees(now())) {
    dissenters_ = 0;
    is_confirmed_ = is_confirmed_ || agrees(loop_->wall_time()) || arrived - reading_.at >= time_to_believe_server;
    return;
  }
  if (dissenters_ == 0 || !agrees(time_by(dissent_))) {
    dissent_ = reading_;
    dissenters_ = 0;
    dissent_began_ = arrived;
  }
  dissent_ = {.time = std::clamp(time_by(dissent_), date, latest), .at = arrived};
  dissenters_ = std::min(dissenters_ + 1, replies_to_agree);
  if (dissenters_ == replies_to_agree) {
    weigh_dissent();
  }
}

bool ClusterClock::host_sides_with_server() const {
  return std::chrono::abs(time_by(dissent_) - loop_->wall_time()) <= unnoticed_skew;
}

bool ClusterClock::is_disputed() const {
  return dissenters_ == replies_to_agree &&
         (!is_confirmed_ || host_sides_with_server() || std::chrono::abs(time_by(dissent_) - now()) <= max_drift);
}

void ClusterClock::weigh_dissent() {
  const bool has_second_clock = host_sides_with_server();
  const bool awaits_countdown = (is_confirmed_ || !has_second_clock) && countdowns_.use_count() > 1;
  const bool has_lasted = loop_->now() - dissent_began_ >= time_to_believe_server;
  if (!is_confirmed_ && third_clock_prefers(time_by(dissent_), now())) {
    take_server_time(true);
    return;
  }
  if (!is_confirmed_ && !trusts_server_ && !has_second_clock && third_clock_prefers(now(), time_by(dissent_))) {
    is_confirmed_ = true;
  } else if (!is_confirmed_ && !has_been_set_ && (trusts_server_ || time_by(dissent_) < now())) {
    // Of two times at the start, the earlier is the one that hurts no pod.
    take_server_time(has_second_clock);
  } else if (is_disputed() && (has_second_clock || has_lasted) && !awaits_countdown) {
    take_server_time(true);
  }
}

bool ClusterClock::third_clock_prefers(Time later, Time earlier) const {
  const Time shown = third_clock_ ? time_by(*third_clock_) : earlier;
  // One that is a little ahead is no reason for a long jump. But it may be minutes old, which does not count against
  // the host.
  const bool is_hosts = std::chrono::abs(later - loop_->wall_time()) <= unnoticed_skew;
  return shown > earlier + unnoticed_skew && shown <= later + unnoticed_skew &&
         later - shown < std::max(shown - earlier, is_hosts ? usual_age_of_third_clock : 0s);
}

bool ClusterClock::note_past(Time time) {
  const Time host = loop_->wall_time();
  const Time latest = std::max({host, now(), dissenters_ > 0 ? time_by(dissent_) : host});
  if (is_confirmed_ || time > latest + unnoticed_skew || (third_clock_ && time <= time_by(*third_clock_))) {
    return false;
  }
  third_clock_ = {.time = time, .at = loop_->now()};
  const Time before = now();
  if (dissenters_ == replies_to_agree) {
    weigh_dissent();
  } else if (!trusts_server_ && third_clock_prefers(host, now())) {
    reading_ = {.time = host, .at = loop_->now()};
    is_confirmed_ = true;
  }
  return now() != before;
}

void ClusterClock::take_server_time(bool is_confirmed) {
  reading_ = host_sides_with_server() ? Reading{.time = loop_->wall_time(), .at = loop_->now()} : dissent_;
  has_been_set_ = true;
  is_confirmed_ = is_confirmed;
  dissenters_ = 0;
}

}  // namespace lifeboat::kube
