#pragma once

#include <set>

#include "core/fit/scheduler.hpp"
#include "kube/client.hpp"
#include "runtime/listeners.hpp"
#include "runtime/task_group.hpp"

// Many clusters keep their spare capacity in pause pods of low priority. A replacement preempts those, and a
// placeholder cannot, since no priority lies between theirs and the replacement's. So while placeholders find no node,
// this works out which of them would have one without those pods.
namespace lifeboat::engine {

class PreemptionCheck : NonCopyable, public Listeners<std::string> {
 public:
  explicit PreemptionCheck(kube::Client& client);

  [[nodiscard]] bool has_room_for(const std::string& pod_uid) const { return with_room_.contains(pod_uid); }

 private:
  struct Candidate {
    Pod pod;
    PodNeeds needs;
    std::string for_uid;
    std::int64_t for_priority = 0;
  };

  Task<> run();
  Task<kube::ApiResult<std::set<std::string>>> check();

  kube::Client& client_;
  std::set<std::string> with_room_;
  TaskGroup tasks_{client_.loop()};
};

}  // namespace lifeboat::engine
