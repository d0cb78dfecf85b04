#pragma once

#include <functional>
#include <map>
#include <set>

#include "core/maintenance/pool_plan.hpp"
#include "providers/base/services.hpp"
#include "runtime/work_queue.hpp"

namespace lifeboat::maintenance {

// The writes that a Maintenance makes to all its nodes: the taint on those that wait, and the removal of operations
// that nothing needs any more. They go a few at a time, and past the evacuators, of which each would cost memory.
class NodeMarkQueue : NonCopyable {
 public:
  struct Needs {
    const std::vector<PoolReport>& reports;
    const std::set<std::string>& moving;  // The UIDs of those that have a node under way, or about to be.
    // Whether a node's operation for a Maintenance of no report is ours, and of no more use.
    std::function<bool(const Operation&)> is_spent;
    bool keeps_taints = false;  // Otherwise those that there are may be another install's.
  };

  explicit NodeMarkQueue(providers::Services services) : services_(std::move(services)) {}

  void follow(const Needs& needs);
  // Whether a first node is better off waiting a little, so that its pods keep off the nodes that are next.
  [[nodiscard]] bool is_tainting() const;

 private:
  struct NodeMarks {
    std::optional<bool> taint;
    std::vector<Operation> spent;
    std::vector<Operation> without_cause;  // Their condition has passed, so its next spell is a new cause.
  };

  Task<WorkQueue::Pass> reconcile(std::string node_name);

  providers::Services services_;
  std::map<std::string, NodeMarks> marks_;
  std::optional<Instant> tainting_since_;
  bool was_refused_ = false;
  FailureLog failures_{services_.loop, services_.log, "mark the nodes of a Maintenance"};
  WorkQueue work_{services_.loop, 16, std::bind_front(&NodeMarkQueue::reconcile, this)};
};

}  // namespace lifeboat::maintenance
