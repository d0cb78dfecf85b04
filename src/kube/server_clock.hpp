#pragma once

#include <optional>

#include "runtime/loop.hpp"

namespace lifeboat::kube {

// One wrong Date would move every deadline.
constexpr int replies_to_agree = 3;

// The time, by the API server's Date header where our own clock is more than 5 s off it.
class ServerClock {
 public:
  explicit ServerClock(const Loop& loop) : loop_(&loop) {}

  [[nodiscard]] Time now() const;
  // Call it as the reply arrives.
  void observe(Time date, Instant sent);
  // The last reply gave another time, which too few have confirmed.
  [[nodiscard]] bool is_in_doubt() const { return dissenters_ > 0; }

 private:
  // Tied to the monotonic clock, so that it stays right when the wall clock is stepped.
  struct Reading {
    Time server;
    Instant at;
  };
  [[nodiscard]] Time time_by(const std::optional<Reading>& reading) const;

  const Loop* loop_;
  std::optional<Reading> reading_;
  std::optional<Reading> dissent_;
  int dissenters_ = 0;
};

}  // namespace lifeboat::kube
