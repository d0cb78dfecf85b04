#pragma once

#include <limits>
#include <optional>

#include "core/base/time.hpp"

// A drain can be blocked for good, and all that waits behind it must not be. This tells when it has stopped getting
// anywhere.
namespace lifeboat {

struct NodeSnapshot;

// What is remembered of a drain from one plan to the next.
struct StallTimer {
  std::size_t least_work = std::numeric_limits<std::size_t>::max();
  std::optional<Time> last_progress;
  bool is_stalled = false;
};

// `timeout` is zero for a drain that is not running.
StallTimer detect_stall(const NodeSnapshot& snapshot, Duration timeout, std::size_t pods_left, RequeueClock& clock);

}  // namespace lifeboat
