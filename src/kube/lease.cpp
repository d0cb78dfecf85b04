#include "kube/lease.hpp"

namespace lifeboat {

LeaseMove next_lease_move(const LeaseRecord& record, Duration unchanged_for, const Candidate& self) {
  if (record.holder == self.identity) {
    return self.is_leaving && record.successor_wanted && !record.successor.empty() ? LeaseMove::Release
                                                                                   : LeaseMove::Hold;
  }
  // A replica that is about to lose its node lets the others go first.
  const Duration deference = self.is_leaving ? 1s : 0s;
  if (unchanged_for >= (record.holder.empty() ? 0s : record.duration) + deference) {
    return LeaseMove::Hold;
  }
  return record.successor_wanted && record.successor.empty() && !self.is_leaving ? LeaseMove::Volunteer
                                                                                 : LeaseMove::Wait;
}

}  // namespace lifeboat
