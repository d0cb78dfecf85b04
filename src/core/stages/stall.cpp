#include "core/stages/stall.hpp"

#include <algorithm>

#include "core/stages/node_snapshot.hpp"

namespace lifeboat {

StallTimer detect_stall(const NodeSnapshot& snapshot, Duration timeout, std::size_t pods_left, RequeueClock& clock) {
  if (timeout == 0s) {
    return {};
  }
  StallTimer watch = snapshot.stall_timer;
  const Remaining* stored = snapshot.node.record ? &snapshot.node.record->remaining : nullptr;
  const bool was_stalled = stored != nullptr && stored->is_stalled;
  if (!watch.last_progress) {  // A new leader goes by what the last one stored.
    watch.last_progress = clock.now() - (was_stalled ? timeout : 0s);
  }
  if (snapshot.workload) {
    // Each pod counts once for being there, and once for not having been told to stop.
    const auto running = std::ranges::count_if(snapshot.workload->pods, [](const Pod* pod) { return !pod->deletion; });
    const std::size_t work = pods_left + static_cast<std::size_t>(running);
    const bool is_first_look = watch.least_work == StallTimer{}.least_work;
    if (is_first_look ? was_stalled && pods_left < stored->pods : work < watch.least_work) {
      watch.last_progress = clock.now();
    }
    watch.least_work = std::min(watch.least_work, work);
  }
  watch.is_stalled = clock.reached_or_requeue(*watch.last_progress + timeout);
  return watch;
}

}  // namespace lifeboat
