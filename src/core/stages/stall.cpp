#include "core/stages/stall.hpp"

#include <algorithm>

#include "core/stages/plan.hpp"

namespace lifeboat {

StallTimer detect_stall(const NodeSnapshot& snapshot, const Plan& plan, Duration timeout, RequeueClock& clock) {
  if (timeout == 0s || !plan.drains() || plan.progress.finished || plan.resolved.is_paused) {
    return {};
  }
  StallTimer watch = snapshot.stall_timer;
  const Remaining* stored = snapshot.node.record ? &snapshot.node.record->remaining : nullptr;
  const bool was_stalled = stored != nullptr && stored->is_stalled;
  if (!watch.last_progress) {  // A new leader takes the last one's word.
    watch.last_progress = clock.now() - (was_stalled ? timeout : 0s);
  }
  if (snapshot.workload) {
    // Each pod counts once for being there, and once for not having been told to stop.
    const auto running = std::ranges::count_if(snapshot.workload->pods, [](const Pod* pod) { return !pod->deletion; });
    const std::size_t work = plan.pods.left.size() + static_cast<std::size_t>(running);
    const bool is_first_look = watch.least_work == StallTimer{}.least_work;
    if (is_first_look ? was_stalled && plan.pods.left.size() < stored->pods : work < watch.least_work) {
      watch.last_progress = clock.now();
    }
    watch.least_work = std::min(watch.least_work, work);
  }
  watch.is_stalled = clock.reached_or_requeue(*watch.last_progress + timeout);
  return watch;
}

}  // namespace lifeboat
