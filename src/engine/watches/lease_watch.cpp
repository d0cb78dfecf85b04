#include "engine/watches/lease_watch.hpp"

#include "store/leases.hpp"

namespace lifeboat::engine {

LeaseWatch::LeaseWatch(kube::Client& client, std::string lease) : tasks_(client.loop()) {
  tasks_.spawn(poll(client, std::move(lease)));
}

Task<> LeaseWatch::poll(kube::Client& client, std::string lease) {
  for (;;) {
    const auto read = co_await store::read_liveness(client, lease);
    if (const Liveness now = read.value_or(Liveness::Unknown); now != liveness_) {
      liveness_ = now;
      listeners_.notify(&liveness_);
    }
    co_await client.loop().sleep(!read && read.error().code == 403 ? Duration{10min} : 2s);
  }
}

}  // namespace lifeboat::engine
