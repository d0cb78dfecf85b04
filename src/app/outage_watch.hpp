#pragma once

#include <functional>

#include "core/repair/outages.hpp"
#include "kube/client.hpp"
#include "runtime/task_group.hpp"

namespace lifeboat::app {

// Notes when this process is out of touch with the API server, or is not running. It outlasts any one time as the
// leader, since an outage is just what ends that.
class OutageWatch : NonCopyable {
 public:
  OutageWatch(kube::Client& client, std::function<bool()> is_in_touch);

  // It looks first, so a process that has just been thawed knows before it acts.
  Outages read();
  void note_since(Time began) { outages_.note(began, client_.now()); }

 private:
  Task<> run();

  kube::Client& client_;
  std::function<bool()> is_in_touch_;
  Instant last_look_;
  std::optional<Instant> began_;
  Outages outages_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::app
