#pragma once

#include "core/stages/plan.hpp"
#include "engine/node_context.hpp"
#include "runtime/work_queue.hpp"

namespace lifeboat::engine {

// Gives the pods that are waited for the annotation leave-by, and takes it back if the drain is called off.
class WordsAhead : Pinned {
 public:
  explicit WordsAhead(NodeContext& context);

  void carry_out(const Node& stored, const Plan& plan);
  [[nodiscard]] bool are_taken_back() const { return are_taken_back_; }
  [[nodiscard]] bool is_taking_back() const { return is_wanted_back_ && !are_taken_back_; }

 private:
  struct Word {
    Pod pod;
    std::string leave_by;
  };

  Task<bool> is_still_draining();
  Task<WorkQueue::Pass> tell(std::string uid);
  Task<> take_back();

  NodeContext& context_;
  std::map<std::string, Word> words_;  // By the pod's UID.
  Instant read_again_at_;
  int unanswered_ = 0;
  // The record says the same, unless it was an outdated one that this process went by.
  bool has_told_ = false;
  bool is_wanted_back_ = false;
  bool are_taken_back_ = false;
  FailureLog failures_;
  WorkQueue telling_;
  TaskGroup taking_back_;
};

// Once, from all of a node's pods.
Task<kube::ApiResult<>> take_words_back(kube::Client& client, std::string node_name);

}  // namespace lifeboat::engine
