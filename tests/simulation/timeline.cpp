#include "timeline.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lifeboat::simulation {

void Timeline::at(Time time, std::function<void()> action) {
  planned_.emplace(std::max(time, now_), std::move(action));
}

void Timeline::step(Time limit) {
  if (planned_.empty() || planned_.begin()->first > limit) {
    now_ = std::max(now_, limit);
    return;
  }
  const auto next = planned_.extract(planned_.begin());
  now_ = next.key();
  next.mapped()();
}

void Timeline::trace(std::string_view who, std::string_view what) const {
  if (traces_) {
    fmt::print("{:9.3f} {:<13} {}\n", seconds_of(now_), who, what);
  }
}

}  // namespace lifeboat::simulation
