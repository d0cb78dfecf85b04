#include "engine/pods/settling_tracker.hpp"

#include "runtime/supervise.hpp"

namespace lifeboat::engine {

void SettlingTracker::add(SettlingDrain settling_drain) {
  constexpr std::size_t max_remembered = 1000;
  Settling& settling = settling_drain.settling;
  // A node writes its own record, and nobody can put that right once the Node is gone.
  settling.since = std::min(settling.since.value_or(Time::max()), services_.client.now());
  settling.timeout = std::min(settling.timeout, std::max<Duration>(services_.policy.rules.settle_timeout, 1h));
  if (!settling.is_open() || entries_.size() >= max_remembered) {
    return;
  }
  if (tasks_.size() == 0) {
    tasks_.spawn(retry_on_exception(services_.loop, "settling", [this] { return follow(); }));
  }
  const std::string name = settling_drain.node_name;
  entries_.try_emplace(name, std::move(settling_drain));
}

std::vector<SettlingDrain> SettlingTracker::all() const {
  std::vector<SettlingDrain> open;
  RequeueClock clock(services_.client.now());
  for (const auto& [name, entry] : entries_) {
    if (entry.settling_drain.settling.holds_slot(clock)) {
      open.push_back(entry.settling_drain);
    }
  }
  return open;
}

Task<> SettlingTracker::follow() {
  while (true) {
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      entry = is_over_after_look(entry->second) ? entries_.erase(entry) : std::next(entry);
    }
    if (entries_.empty()) {
      co_return;
    }
    co_await services_.loop.sleep(250ms);
  }
}

bool SettlingTracker::is_over_after_look(Entry& entry) {
  Settling& settling = entry.settling_drain.settling;
  RequeueClock clock(services_.client.now());
  if (!entry.counter) {
    if (!settling.is_followed && !is_awaited_) {
      return !settling.holds_slot(clock);
    }
    entry.counter = std::make_unique<ReplicaCounter>(services_, true, [] {});
  }
  if (Settling fresh = follow_settling(settling, entry.counter->replica_counts(), clock); fresh != settling) {
    settling = std::move(fresh);
    on_change_(entry.settling_drain);
  }
  entry.counter->want(settling);
  return !settling.is_open();
}

}  // namespace lifeboat::engine
