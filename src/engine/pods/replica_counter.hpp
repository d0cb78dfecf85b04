#pragma once

#include "core/pods/replicas.hpp"
#include "engine/services.hpp"
#include "runtime/task_group.hpp"

namespace lifeboat::engine {

// Counts the replicas of the workloads that a drain moves. It asks, and does not watch: a hundred drains move thousands
// of workloads, and most of those have settled by the first look.
class ReplicaCounter : NonCopyable {
 public:
  // If it `repeats`, each is counted again and again for as long as it is wanted.
  ReplicaCounter(const Services& services, bool repeats, std::function<void()> on_count);

  void want(const Settling& settling);
  // It keeps the last count of those that are no longer wanted.
  [[nodiscard]] const ReplicaCounts& replica_counts() const { return counts_; }

 private:
  Task<> count(WorkloadId id, Time drain_began);

  kube::Client& client_;
  SharedCaches& caches_;
  bool repeats_;
  std::function<void()> on_count_;
  std::set<WorkloadId> wanted_;
  std::set<WorkloadId> under_way_;
  ReplicaCounts counts_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::engine
