#include "core/pods/attempts.hpp"

#include <algorithm>
#include <utility>

namespace lifeboat {

void Attempts::finish(Outcome result, std::string text, Time now) {
  pending = false;
  outcome = result;
  answered = now;
  answer = std::move(text);
  setbacks = std::min(setbacks + 1, 100);
  if (was_refused()) {
    refused_since = refused_since.value_or(now);
  } else if (result == Outcome::Accepted) {
    refused_since.reset();
    first_sent.reset();
  }
}

bool Attempts::is_retry_due(Duration longest_pause, RequeueClock& clock) const {
  return !outcome || clock.reached_or_requeue(answered + doubling(250ms, setbacks, longest_pause));
}

Attempts& PodHistory::of(Method method) {
  if (method != Method::Evict && !others_) {
    others_ = std::array<Attempts, 3>{};
  }
  return method == Method::Evict ? eviction : others_->at(std::to_underlying(method) - 1U);
}

const Attempts& PodHistory::of(Method method) const {
  static const Attempts untried;
  if (method == Method::Evict) {
    return eviction;
  }
  return others_ ? others_->at(std::to_underlying(method) - 1U) : untried;
}

void RemovalHistory::note_cordon(bool is_stored, Time now) {
  if (is_stored != cordon_seen.has_value()) {
    cordon_seen = is_stored ? std::optional(now) : std::nullopt;
    comebacks.clear();
  }
}

Duration doubling(Duration first, int times, Duration most) {
  return std::min(first * (std::int64_t{1} << static_cast<unsigned>(std::clamp(times, 0, 16))), most);
}

}  // namespace lifeboat
