#pragma once

#include <algorithm>

#include "runtime/loop.hpp"

namespace lifeboat {

// A loop whose time moves only when a test says so.
class VirtualLoop final : public Loop {
 public:
  [[nodiscard]] Instant now() const override { return now_; }
  [[nodiscard]] Time wall_time() const override { return wall_at_start + std::chrono::floor<Duration>(now_ - start); }
  double random() override { return next_random; }

  void advance(Duration duration) {
    const Instant until = now_ + duration;
    for (auto next = run_due(); next && *next <= until; next = run_due()) {
      now_ = std::max(now_, *next);
    }
    now_ = until;
  }

  Time wall_at_start = std::chrono::sys_days{std::chrono::year{2026} / 3 / 4};
  double next_random = 0.5;

 private:
  static constexpr Instant start{24h};
  Instant now_ = start;
};

}  // namespace lifeboat
