#pragma once

#include <bitset>
#include <functional>
#include <vector>

#include "core/base/time.hpp"

// When a node may start. People say that by the clock on their wall, which skips an hour in spring and repeats one in
// autumn.
namespace lifeboat {

using LocalTime = std::chrono::local_seconds;

struct StartWindow {
  std::bitset<7> days;  // On which it opens, from Sunday.
  std::chrono::minutes start{};
  std::chrono::minutes end{};  // Unless it is later, on the next day.
  // In its zone. A time that is skipped counts as the change itself, and one that is repeated as the first.
  std::function<Time(LocalTime)> to_time;
};

struct WindowState {
  bool is_open = true;
  std::optional<Time> next_opening;
};

// With no windows, it is always open. `clock` is asked about the next change.
WindowState window_state(const std::vector<StartWindow>& windows, RequeueClock& clock);

}  // namespace lifeboat
