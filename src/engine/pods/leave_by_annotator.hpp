#pragma once

#include "core/stages/plan.hpp"
#include "engine/node/node_context.hpp"
#include "runtime/work_queue.hpp"

namespace lifeboat::engine {

// Gives the pods that are waited for the annotation leave-by, and takes it back if the drain is called off.
class LeaveByAnnotator : NonCopyable {
 public:
  explicit LeaveByAnnotator(NodeContext& context);

  void carry_out(const Node& stored, const Plan& plan);
  [[nodiscard]] bool is_removed() const { return is_removed_; }
  [[nodiscard]] bool is_removing() const { return wants_removal_ && !is_removed_; }

 private:
  struct Annotation {
    Pod pod;
    std::string leave_by;
  };

  Task<bool> is_still_draining();
  Task<WorkQueue::Pass> tell(std::string uid);
  Task<> remove_all();

  NodeContext& context_;
  std::map<std::string, Annotation> leave_by_;  // By the pod's UID.
  Instant read_again_at_;
  int unanswered_ = 0;
  // The record says the same, unless it was an outdated one that this process went by.
  bool has_annotated_ = false;
  bool wants_removal_ = false;
  bool is_removed_ = false;
  FailureLog failures_;
  WorkQueue work_;
  TaskGroup removal_;
};

}  // namespace lifeboat::engine
