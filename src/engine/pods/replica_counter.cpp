#include "engine/pods/replica_counter.hpp"

#include "runtime/supervise.hpp"
#include "store/workloads.hpp"

namespace lifeboat::engine {
namespace {

// Among all the workloads that this process waits for.
constexpr Duration time_between_recounts = 50ms;

}  // namespace

ReplicaCounter::ReplicaCounter(const Services& services, bool repeats, std::function<void()> on_count)
    : client_(services.client),
      caches_(services.caches),
      repeats_(repeats),
      on_count_(std::move(on_count)),
      tasks_(services.loop) {}

void ReplicaCounter::want(const Settling& settling) {
  wanted_.clear();
  for (const MovedWorkload& each : settling.workloads) {
    if (repeats_ || (!each.ready_before && !counts_.contains(each.id))) {
      wanted_.insert(each.id);
    }
  }
  for (const WorkloadId& id : wanted_) {
    if (under_way_.insert(id).second) {
      tasks_.spawn(retry_on_exception(client_.loop(), id.text(), [this, id, began = settling.drain_began] {
        return count(id, began.value_or(Time{}));
      }));
    }
  }
}

Task<> ReplicaCounter::count(WorkloadId id, Time drain_began) {
  Loop& loop = client_.loop();
  for (const Instant first = loop.now(); wanted_.contains(id);) {
    const Instant asked = loop.now();
    counts_.insert_or_assign(id, co_await store::count_replicas(client_, id, drain_began));
    on_count_();
    if (!repeats_) {
      break;
    }
    // A large workload, or a busy server, is asked less often.
    const Instant now = loop.now();
    co_await loop.sleep_until(now + std::clamp<Instant::duration>((now - first) / 20, 500ms, 5s) + 4 * (now - asked));
    if (wanted_.contains(id)) {
      caches_.next_recount = std::max(caches_.next_recount + time_between_recounts, loop.now());
      co_await loop.sleep_until(caches_.next_recount);
    }
  }
  under_way_.erase(id);
}

}  // namespace lifeboat::engine
