#pragma once

#include <vector>

#include "core/model/constraints.hpp"
#include "kube/discovered_cache.hpp"

namespace lifeboat::engine {

// The cluster's Pauses. Without their CRD there are none.
class PauseWatch : public kube::DiscoveredCache<Pause> {
 public:
  PauseWatch(kube::Client& client, const Log& log, bool may_be_forbidden);

  // For all that can wait, while the Pauses cannot be read.
  [[nodiscard]] std::optional<Hold> hold() const { return hold_if_unreadable(read_error()); }
  // Asks the API server, and fails if a Pause covers those labels or none can be ruled out.
  Task<Result<>> confirm_none_covers(LabelSet labels, Time now);

  // `clock` is asked about the end of each.
  [[nodiscard]] std::vector<Pause> standing(RequeueClock& clock) const;
};

}  // namespace lifeboat::engine
