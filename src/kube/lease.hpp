#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "core/base/time.hpp"

// The decisions of leader election, apart from its requests, so that they can be tested without a server.
namespace lifeboat {

constexpr Seconds shortest_lease = 15s;

// A Lease must last for several round trips, however slow the API server is.
constexpr Seconds lease_duration_for(Duration round_trip) {
  return std::clamp<Seconds>(std::chrono::ceil<Seconds>(5 * round_trip), shortest_lease, 2min);
}

// A leader stops acting this long after it sent its last good renewal, well before anyone else may start.
constexpr Duration renew_deadline_of(Seconds lease_duration) { return Duration{lease_duration} * 2 / 3; }

struct LeaseRecord {
  std::string holder;
  std::string renewed;  // Only compared, since it is by the holder's clock.
  Seconds duration{};
  // A holder whose node is being drained asks for a successor, and another replica answers with its identity.
  bool successor_wanted = false;
  std::string successor;
};

struct Candidate {
  std::string identity;
  bool is_leaving = false;  // Its own node is being drained.
};

enum class LeaseMove : std::uint8_t { Wait, Hold, Volunteer, Release };

// `unchanged_for` is how long this replica has seen the same holder and renewal.
LeaseMove next_lease_move(const LeaseRecord& record, Duration unchanged_for, const Candidate& self);

}  // namespace lifeboat
