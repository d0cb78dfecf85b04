#pragma once

#include "engine/watches/shared_caches.hpp"

namespace lifeboat::engine {

// The workloads that one drain, or one wait for settling, has in view.
class WorkloadSet : NonCopyable {
 public:
  WorkloadSet(SharedCaches& caches, std::function<void()> on_change)
      : caches_(caches), on_change_(std::move(on_change)) {}

  // It lets go of the others, unless one has an eviction under way. `pods` say which claims matter.
  void want(const WantedWorkloads& wanted, const std::vector<const Pod*>& pods = {});
  // The pointers in them hold until the loop next runs.
  [[nodiscard]] WorkloadViews views() const;
  [[nodiscard]] std::map<WorkloadId, WorkloadWatch::Interest>& interests() { return interests_; }

 private:
  SharedCaches& caches_;
  std::function<void()> on_change_;
  std::map<WorkloadId, WorkloadWatch::Interest> interests_;
  // Kept until the next call of want(), since the caller's views point into them.
  std::map<WorkloadId, WorkloadWatch::Interest> dropped_;
};

}  // namespace lifeboat::engine
