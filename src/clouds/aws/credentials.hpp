#pragma once

#include <optional>

#include "clouds/aws/key_sources.hpp"
#include "runtime/task_group.hpp"

namespace lifeboat::aws {

// Looks for keys when the first call needs them, and from then on keeps them fresh in the background.
class Credentials : NonCopyable {
 public:
  Credentials(Loop& loop, net::Network& network, const Log& log, Settings settings, Environment environment);

  Task<Result<Keys>> current();
  // AWS did not accept these.
  void reject(const Keys& rejected);

 private:
  Task<> keep_fresh();

  Loop& loop_;
  KeySources sources_;
  FailureLog failures_;
  std::optional<Result<Keys>> keys_;
  bool rejected_ = false;
  Signal refresh_wanted_{loop_};
  Signal refreshed_{loop_};
  TaskGroup tasks_{loop_};
};

}  // namespace lifeboat::aws
