#pragma once

#include <memory>
#include <optional>

#include "runtime/loop.hpp"

// Deadlines are stored as wall times, and a wall clock can jump: the host's, or the API server's. A jump must not pass
// a budget or end a notice, so the time is read once and then counted on the monotonic clock.
namespace lifeboat::kube {

// How many replies in a row must give the same Date for it to count as the API server's time.
constexpr int replies_to_agree = 3;

// It starts from the host's clock, or from the API server's if that is earlier. It is set again only when two clocks
// agree against it, or to follow slow drift.
class ClusterClock {
 public:
  // With `trusts_server`, it starts from the API server's time even if that is later, as suits a laptop.
  ClusterClock(const Loop& loop, bool trusts_server);

  [[nodiscard]] Time now() const { return time_by(reading_); }

  // Takes a reply's Date header, as the reply arrives.
  void observe(Time date, Instant sent);
  // Takes a time that a third clock has already shown, such as a Lease's renewal or a notice's. At the start, that
  // decides between the host and the API server. Returns whether the clock was set.
  bool note_past(Time time);
  // Takes the Date of a cloud's reply. Unlike a time that is past, it can also show that ours is not behind.
  void note_present(Time time) {
    note_past(time);
    is_confirmed_ = is_confirmed_ || std::chrono::abs(time - now()) <= unnoticed_skew;
  }
  // Another replica that renews the Lease by our time speaks against the API server, for as long as it does so.
  void note_renewal(Time time) {
    if (std::chrono::abs(time - now()) <= unnoticed_skew) {
      dissent_began_ = loop_->now();
    }
  }
  // A kubelet's clock may be this host's own, so it can speak only for the API server.
  bool note_heartbeat(Time time) { return time > loop_->wall_time() + unnoticed_skew && note_past(time); }

  // The last reply gave another time, which too few have confirmed.
  [[nodiscard]] bool is_in_doubt() const { return dissenters_ > 0 && dissenters_ < replies_to_agree; }
  // The API server's time will be taken if it still stands later, so it is worth asking again.
  [[nodiscard]] bool is_disputed() const;

  // Held while a deadline is being counted. A correction that can wait is put off until none is held.
  using Countdown = std::shared_ptr<void>;
  [[nodiscard]] Countdown begin_countdown() const { return countdowns_; }

 private:
  struct Reading {
    Time time;
    Instant at;
  };

  [[nodiscard]] Time time_by(const Reading& reading) const;
  [[nodiscard]] bool host_sides_with_server() const;
  [[nodiscard]] bool third_clock_prefers(Time later, Time earlier) const;
  void weigh_dissent();
  void take_server_time(bool is_confirmed);

  const Loop* loop_;
  bool trusts_server_;
  Reading reading_;
  std::optional<Reading> third_clock_;  // The true time is no earlier.
  bool has_been_set_ = false;
  bool is_confirmed_ = false;  // By a second clock, or by an API server that has kept to it.
  // The API server's time where it differs, how many replies in a row have given it, and since when.
  Reading dissent_;
  int dissenters_ = 0;
  Instant dissent_began_;
  Countdown countdowns_ = std::make_shared<int>();
};

}  // namespace lifeboat::kube
