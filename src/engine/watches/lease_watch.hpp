#pragma once

#include <string>

#include "runtime/listeners.hpp"
#include "runtime/task_group.hpp"
#include "store/leases.hpp"

namespace lifeboat::engine {

// Follows the Lease of another install's controller, for as long as that one has a node that this process cares about.
// It polls, which takes only the right to `get`. Without that right the answer stays Unknown, which is no fault.
class LeaseWatch : NonCopyable, public Listeners<Liveness> {
 public:
  LeaseWatch(kube::Client& client, std::string lease) : lease_(std::move(lease)), tasks_(client.loop()) {
    tasks_.spawn(poll(client));
  }

  [[nodiscard]] const std::string& lease() const { return lease_; }
  [[nodiscard]] Liveness liveness() const { return liveness_; }

 private:
  Task<> poll(kube::Client& client) {
    for (;;) {
      const auto leader = co_await store::read_leader(client, lease_);
      const Liveness known = leader && *leader ? Liveness::Alive : Liveness::Gone;
      if (const Liveness before = std::exchange(liveness_, leader ? known : Liveness::Unknown); before != liveness_) {
        notify(&liveness_);
      }
      co_await client.loop().sleep(!leader && leader.error().code == 403 ? Duration{10min} : 2s);
    }
  }

  std::string lease_;
  Liveness liveness_ = Liveness::Unknown;
  TaskGroup tasks_;
};

}  // namespace lifeboat::engine
