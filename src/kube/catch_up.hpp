#pragma once

#include <functional>
#include <optional>

#include "kube/api_error.hpp"
#include "runtime/log.hpp"
#include "runtime/task_group.hpp"

namespace lifeboat::kube {

// A watch can be far behind with no sign of it. A write finds that out, by its resourceVersion, but a decision that
// rests on what is missing does not: that an instance has no Node, or that no other node is being drained. Those wait
// for this, which checks the cache against a list.
class CatchUp : NonCopyable {
 public:
  using List = std::function<Task<ApiResult<>>()>;

  // `what` is the kind of object, for the log.
  CatchUp(Loop& loop, const Log& log, std::string_view what, List list);

  // Whether the cache has all that the server had at that instant, or by default when this was made. If not, it is
  // seen to.
  bool is_fresh(Instant instant = {});
  Task<> reach(Instant instant = {});

 private:
  Task<> run();

  Loop& loop_;
  List list_;
  FailureLog failures_;
  std::optional<Instant> wanted_;
  std::optional<Instant> reached_;
  Signal asked_{loop_};
  Signal listed_{loop_};
  TaskGroup tasks_{loop_};
};

}  // namespace lifeboat::kube
