#include "core/maintenance/windows.hpp"

namespace lifeboat {

WindowState window_state(const std::vector<StartWindow>& windows, RequeueClock& clock) {
  using std::chrono::days;
  // No zone is more than a day from UTC, and a change of the clocks can swallow one week's window.
  const std::chrono::local_days today{std::chrono::floor<days>(clock.now()).time_since_epoch()};
  bool is_open = windows.empty();
  Earliest next;
  for (const StartWindow& window : windows) {
    for (auto day = today - days{2}; day < today + days{16}; day += days{1}) {
      if (!window.days[std::chrono::weekday(day).c_encoding()]) {
        continue;
      }
      const Time opens = window.to_time(day + window.start);
      const Time closes = window.to_time(day + days{window.end > window.start ? 0 : 1} + window.end);
      if (opens < closes && !clock.reached_or_requeue(opens)) {
        next.offer(opens);
      } else if (opens < closes && !clock.reached_or_requeue(closes)) {
        is_open = true;
      }
    }
  }
  return {.is_open = is_open, .next_opening = next.get()};
}

}  // namespace lifeboat
