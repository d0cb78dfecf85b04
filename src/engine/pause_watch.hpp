#pragma once

#include <vector>

#include "core/model/guidance.hpp"
#include "kube/discovered_cache.hpp"

namespace lifeboat::engine {

// The cluster's Pauses. Without their CRD there are none.
class PauseWatch : public kube::DiscoveredCache<Pause> {
 public:
  PauseWatch(kube::Client& client, const Log& log);

  // `moment` is asked about the end of each.
  [[nodiscard]] std::vector<Pause> standing(Moment& moment) const;
};

}  // namespace lifeboat::engine
