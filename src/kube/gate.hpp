#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "runtime/loop.hpp"
#include "runtime/task.hpp"

// In a storm there are more requests than the API server can take at once, and a cordon must not wait behind a thousand
// evictions.
namespace lifeboat::kube {

// Most urgent first. The last is let in only when few requests are in flight.
enum class Purpose : std::uint8_t { Cordon, Status, Read, Evict, Event, Idle };

struct Priority {
  Purpose purpose = Purpose::Read;
  Time due = Time::max();

  auto operator<=>(const Priority&) const = default;
};

// Bounds the requests in flight, and lets the most urgent go first.
class Gate : Pinned {
  struct Leave {
    void operator()(Gate* gate) const { gate->leave(); }
  };

 public:
  // The right to have one request in flight.
  using Turn = std::unique_ptr<Gate, Leave>;

  // Evictions and Events may not take the last `reserved` places, so that slow ones cannot keep a cordon waiting.
  Gate(Loop& loop, std::size_t capacity, std::size_t reserved)
      : loop_(loop), capacity_(capacity), reserved_(reserved) {}

  Task<Turn> enter(Priority priority);
  // Only for those who ask for one.
  void limit_rate(std::size_t per_second, std::size_t burst);
  // The server asked us to slow down.
  void pause(Duration duration);

 private:
  void leave();
  void wake_first();

  Loop& loop_;
  std::size_t capacity_;
  std::size_t reserved_;
  std::size_t in_flight_ = 0;
  Instant paused_until_;
  Instant::duration spacing_{};
  Instant::duration head_start_{};
  Instant next_in_line_;
  std::multimap<Priority, Signal*> waiting_;
};

}  // namespace lifeboat::kube
