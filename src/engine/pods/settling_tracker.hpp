#pragma once

#include <functional>
#include <map>

#include "engine/pods/workload_set.hpp"
#include "engine/services.hpp"

namespace lifeboat::engine {

// Follows settling where no evacuator does. A drain for a scale-in ends with its Node deleted, and that is just when
// the next must not start too soon.
class SettlingTracker : NonCopyable {
 public:
  // It is told of each change, and last of one that has settled or timed out.
  using Listener = std::function<void(const SettlingDrain&)>;

  SettlingTracker(const Services& services, Listener on_change)
      : services_(services), on_change_(std::move(on_change)), tasks_(services.loop) {}

  // A drain that had not finished has now.
  void add(SettlingDrain settling_drain);
  // Whether another node waits, so that those count that are not followed by themselves.
  void set_awaited(bool is_awaited) { is_awaited_ = is_awaited; }
  // Those that keep a slot, and those that have timed out within the last minute.
  [[nodiscard]] std::vector<SettlingDrain> all() const;
  // Null once it has settled.
  [[nodiscard]] const Settling* find(const std::string& node_name) const;

 private:
  struct Entry {
    SettlingDrain settling_drain;
    Time expires;
    std::unique_ptr<WorkloadSet> workloads;
  };

  Task<> follow();
  void look_at(Entry& entry);

  const Services& services_;
  Listener on_change_;
  bool is_awaited_ = false;
  std::map<std::string, Entry> entries_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::engine
