#include "controllers/maintenance/replacement_watch.hpp"

#include "core/pods/replicas.hpp"
#include "engine/pods/workload_set.hpp"
#include "runtime/supervise.hpp"
#include "store/workloads.hpp"

namespace lifeboat::maintenance {

void ReplacementWatch::follow(const std::vector<PoolReport>& reports) {
  std::set<Key> wanted;
  for (const PoolReport& report : reports) {
    for (const NodeRecord& record : report.records.records.open) {
      if (!record.awaits_replacement()) {
        continue;
      }
      const Key& key = *wanted.emplace(report.maintenance->uid, record.name, record.gone.has_value()).first;
      if (const auto [found, is_new] = entries_.try_emplace(key, services_.loop); is_new) {
        Entry& entry = found->second;
        entry.tasks.spawn(retry_on_exception(services_.loop, "node/" + record.name,
                                             [this, record, &entry] { return poll(record, entry); }));
      }
    }
  }
  std::erase_if(entries_, [&](const auto& each) { return !wanted.contains(each.first); });
}

std::map<std::string, ReplacementStates> ReplacementWatch::states() const {
  std::map<std::string, ReplacementStates> all;
  for (const auto& [key, entry] : entries_) {
    const auto& [uid, node_name, is_gone] = key;
    // What was seen before the drain says nothing of the workloads after it.
    if (const Node* node = services_.nodes.find(node_name); entry.state && (is_gone || node != nullptr)) {
      all[uid].insert_or_assign(node_name, *entry.state);
    }
  }
  return all;
}

Task<> ReplacementWatch::poll(NodeRecord record, Entry& entry) {
  Loop& loop = services_.loop;
  Settling settling = record.gone ? record.settling : Settling{};
  settling.since = services_.client.now();
  settling.timeout = longest_duration;  // The Maintenance's returnTimeout bounds this wait.
  engine::WorkloadSet workloads(services_.caches, [] {});
  for (const Instant first = loop.now();;) {
    workloads.want(wanted_for(settling));
    const auto group = co_await owners_.group_size(record);
    RequeueClock clock(services_.client.now());
    settling = follow_settling(std::move(settling), workloads.views(), clock);
    const ReplacementState state{.group = group.value_or(GroupSize{}),
                                 .error = group ? "" : group.error().message,
                                 .unsettled = settling.workloads.empty() ? "" : describe(settling)};
    if (std::exchange(entry.state, state) != state) {
      on_change_();
    }
    co_await loop.sleep_until(loop.now() + std::clamp<Instant::duration>((loop.now() - first) / 20, 500ms, 15s));
  }
}

}  // namespace lifeboat::maintenance
