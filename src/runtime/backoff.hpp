#pragma once

#include <algorithm>
#include <chrono>

#include "runtime/loop.hpp"

namespace lifeboat {

// Pauses that double up to a bound. Each is drawn from the upper half of its range, so that a fleet that failed
// together does not retry together.
class Backoff {
 public:
  Backoff(Duration first, Duration longest) : first_(first), longest_(longest), next_(first) {}

  Duration next(Loop& loop) {
    const Duration range = next_;
    next_ = std::min(next_ * 2, longest_);
    return std::chrono::ceil<Duration>(range * (0.5 + (loop.random() / 2)));
  }
  void reset() { next_ = first_; }

 private:
  Duration first_;
  Duration longest_;
  Duration next_;
};

}  // namespace lifeboat
