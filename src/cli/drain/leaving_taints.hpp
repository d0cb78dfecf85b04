#pragma once

#include "cli/context.hpp"
#include "runtime/work_queue.hpp"

namespace lifeboat::cli {

// Keeps the taint `leaving` on the nodes that a command has yet to drain, so that pods do not land on them and move
// twice. It is a courtesy: a node that cannot be tainted is drained all the same.
class LeavingTaints : NonCopyable {
 public:
  explicit LeavingTaints(Context& context);

  void add(const std::string& node_name);
  void remove(const std::string& node_name);
  // Each of those has been tried.
  [[nodiscard]] bool is_at_rest() const { return untried_.empty(); }

 private:
  Task<WorkQueue::Pass> reconcile(std::string node_name);

  Context& context_;
  std::set<std::string> wanted_;
  std::set<std::string> untried_;
  bool has_warned_ = false;
  WorkQueue work_;
};

}  // namespace lifeboat::cli
