#include "kube/gate.hpp"

#include <algorithm>

namespace lifeboat::kube {

Task<Gate::Turn> Gate::enter(Priority priority) {
  Signal look_again(loop_);
  const auto place = waiting_.emplace(priority, &look_again);
  const OnExit step_aside([this, place] {
    waiting_.erase(place);
    wake_first();
  });
  const std::size_t ordinary = priority.purpose < Purpose::Evict ? capacity_ : capacity_ - reserved_;
  const std::size_t places = priority.purpose == Purpose::Idle ? reserved_ : ordinary;
  for (;;) {
    if (place != waiting_.begin() || in_flight_ >= places) {
      co_await look_again.wait();
    } else if (loop_.now() < paused_until_) {
      co_await loop_.sleep_until(paused_until_);
    } else {
      next_in_line_ = std::max(next_in_line_, loop_.now()) + spacing_;
      paused_until_ = next_in_line_ - head_start_;
      ++in_flight_;
      co_return Turn(this);
    }
  }
}

void Gate::limit_rate(std::size_t per_second, std::size_t burst) {
  spacing_ = Instant::duration{1s} / per_second;
  head_start_ = spacing_ * (burst - 1);
}

void Gate::pause(Duration duration) { paused_until_ = std::max(paused_until_, loop_.now() + duration); }

void Gate::leave() {
  --in_flight_;
  wake_first();
}

void Gate::wake_first() {
  if (!waiting_.empty()) {
    waiting_.begin()->second->notify();
  }
}

}  // namespace lifeboat::kube
