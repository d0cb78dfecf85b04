#pragma once

#include <optional>

#include "runtime/loop.hpp"

namespace lifeboat::kube {

// The time, by the API server's Date header where our own clock is more than 5 s off it.
class ServerClock {
 public:
  explicit ServerClock(const Loop& loop) : loop_(&loop) {}

  [[nodiscard]] Time now() const;
  // Call it as the reply arrives.
  void observe(Time date, Instant sent);

 private:
  // Tied to the monotonic clock, so that it stays right when the wall clock is stepped.
  struct Reading {
    Time server;
    Instant at;
  };
  [[nodiscard]] std::optional<Time> server_time() const;

  const Loop* loop_;
  std::optional<Reading> reading_;
};

}  // namespace lifeboat::kube
