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
  Task<WorkQueue::Pass> annotate(std::string uid);
  Task<> remove_all();

  NodeContext& context_;
  std::map<std::string, Annotation> leave_by_;  // By the pod's UID.
  Instant read_again_at_;
  int unanswered_ = 0;
  // This process has annotated a pod. The record may not say so, if the process went by an outdated one.
  bool has_annotated_ = false;
  bool wants_removal_ = false;
  bool is_removed_ = false;
  FailureLog failures_{context_.services.loop, context_.log, "tell pods when they must leave by"};
  WorkQueue work_;
  TaskGroup removal_{context_.services.loop, context_.failure_handler()};
};

}  // namespace lifeboat::engine
