#include "engine/pods/settling_tracker.hpp"

#include "core/base/find.hpp"
#include "core/pods/replicas.hpp"
#include "runtime/supervise.hpp"

namespace lifeboat::engine {

void SettlingTracker::add(SettlingDrain settling_drain) {
  constexpr std::size_t max_drains = 1000;
  Settling& settling = settling_drain.settling;
  // A node writes its own record, and nobody can put that right once the Node is gone.
  settling.since = std::min(settling.since.value_or(Time::max()), services_.client.now());
  settling.timeout = std::min(settling.timeout, std::max<Duration>(services_.policy.rules.settle_timeout, 1h));
  if (!settling.is_open() || entries_.size() >= max_drains) {
    return;
  }
  if (tasks_.size() == 0) {
    tasks_.spawn(retry_on_exception(services_.loop, "settling", [this] { return follow(); }));
  }
  Entry& entry = entries_[settling_drain.node_name];
  if (const Time expires = *settling.since + settling.timeout + 1min; entry.expires != expires) {
    entry = {.settling_drain = std::move(settling_drain), .expires = expires};
  }
}

std::vector<SettlingDrain> SettlingTracker::all() const {
  std::vector<SettlingDrain> found;
  RequeueClock clock(services_.client.now());
  for (const auto& [name, entry] : entries_) {
    if (!entry.settling_drain.settling.workloads.empty()) {
      found.emplace_back(entry.settling_drain).settling.has_timed_out = entry.settling_drain.settling.has_failed(clock);
    }
  }
  return found;
}

const Settling* SettlingTracker::find(const std::string& node_name) const {
  const Entry* entry = find_value(entries_, node_name);
  return entry != nullptr && !entry->settling_drain.settling.workloads.empty() ? &entry->settling_drain.settling
                                                                               : nullptr;
}

Task<> SettlingTracker::follow() {
  while (!entries_.empty()) {
    for (auto& [name, entry] : entries_) {
      look_at(entry);
    }
    // One that has settled stays while its Node does, whose record would otherwise bring it back.
    std::erase_if(entries_, [this](const auto& each) {
      const Entry& entry = each.second;
      return services_.client.now() > entry.expires ||
             (entry.settling_drain.settling.workloads.empty() && services_.nodes.find(each.first) == nullptr);
    });
    co_await services_.loop.sleep(250ms);
  }
}

void SettlingTracker::look_at(Entry& entry) {
  Settling& settling = entry.settling_drain.settling;
  if (!settling.is_open() || (!entry.workloads && !settling.is_followed && !is_awaited_)) {
    entry.workloads.reset();
    return;
  }
  if (!entry.workloads) {
    entry.workloads = std::make_unique<WorkloadSet>(services_.caches, [] {});
  }
  RequeueClock clock(services_.client.now());
  if (Settling fresh = follow_settling(settling, entry.workloads->views(), clock); fresh != settling) {
    settling = std::move(fresh);
    on_change_(entry.settling_drain);
  }
  entry.workloads->want(wanted_for(settling));
}

}  // namespace lifeboat::engine
