#include "engine/aftermaths.hpp"

#include "runtime/supervise.hpp"

namespace lifeboat::engine {

void Aftermaths::add(Aftermath aftermath) {
  constexpr std::size_t most_remembered = 1000;
  Settling& settling = aftermath.settling;
  // A node writes its own record, and nobody can put that right once the Node is gone.
  settling.since = std::min(settling.since.value_or(Time::max()), services_.client.now());
  settling.timeout = std::min(settling.timeout, std::max<Duration>(services_.policy.rules.settle_timeout, 1h));
  if (!settling.is_open() || entries_.size() >= most_remembered) {
    return;
  }
  if (tasks_.size() == 0) {
    tasks_.spawn(retry_on_exception(services_.loop, "settling", [this] { return follow(); }));
  }
  const std::string name = aftermath.node_name;
  entries_.try_emplace(name, std::move(aftermath));
}

std::vector<Aftermath> Aftermaths::all() const {
  std::vector<Aftermath> open;
  Moment moment(services_.client.now());
  for (const auto& [name, entry] : entries_) {
    if (entry.aftermath.settling.holds_slot(moment)) {
      open.push_back(entry.aftermath);
    }
  }
  return open;
}

Task<> Aftermaths::follow() {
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

bool Aftermaths::is_over_after_look(Entry& entry) {
  Settling& settling = entry.aftermath.settling;
  Moment moment(services_.client.now());
  if (!entry.counter) {
    if (!settling.is_followed && !is_awaited_) {
      return !settling.holds_slot(moment);
    }
    entry.counter = std::make_unique<CensusTaker>(services_, true, [] {});
  }
  if (Settling fresh = follow_settling(settling, entry.counter->census(), moment); fresh != settling) {
    settling = std::move(fresh);
    on_change_(entry.aftermath);
  }
  entry.counter->want(settling);
  return !settling.is_open();
}

}  // namespace lifeboat::engine
