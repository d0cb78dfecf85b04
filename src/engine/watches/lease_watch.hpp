#pragma once

#include <string>

#include "core/model/evacuator_id.hpp"
#include "kube/client.hpp"
#include "runtime/listeners.hpp"
#include "runtime/task_group.hpp"

namespace lifeboat::engine {

// Follows the Lease of another install's controller, for as long as that one has a node that this process cares about.
// It polls, which takes only the right to `get`. Without that right the answer stays Unknown, which is no fault.
class LeaseWatch : NonCopyable {
 public:
  LeaseWatch(kube::Client& client, std::string lease);

  [[nodiscard]] Liveness liveness() const { return liveness_; }
  [[nodiscard]] Listeners<Liveness>::Subscription subscribe(Listeners<Liveness>::Listener listener) {
    return listeners_.subscribe(std::move(listener));
  }

 private:
  Task<> poll(kube::Client& client, std::string lease);

  Liveness liveness_ = Liveness::Unknown;
  Listeners<Liveness> listeners_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::engine
