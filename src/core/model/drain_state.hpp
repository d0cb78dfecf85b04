#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "core/base/time.hpp"

// Admission needs to know which nodes hold a slot, and whoever is to end a machine needs to know when that is safe.
// Neither may go by the record, which a node can write itself, so each plan says what this process has seen.
namespace lifeboat {

// Who is admitted first: the earliest deadline, and then the oldest notice.
struct Rank {
  Time deadline = Time::max();
  Time seen = Time::max();

  auto operator<=>(const Rank&) const = default;
};

struct DrainState {
  enum class Phase : std::uint8_t {
    Idle,
    Waiting,   // For admission.
    Draining,  // Holds a slot.
    Cleared,   // All that the terms ask for has been done.
  };
  Phase phase = Phase::Idle;
  Rank rank;
  bool is_held_back = false;  // While waiting: it has been looked at, and there is no slot for it.
  // While draining: there has been the time to tell every pod to stop; and a known deadline has passed as well.
  bool had_time_to_evict = false;
  bool is_out_of_time = false;
  bool has_asked_for_all_pods = false;  // While draining: each pod whose turn has come has had an answer.
  bool is_stalled = false;              // While draining.
  bool is_repair = false;               // While waiting.
  bool is_paused = false;
  bool is_loading_constraints = false;  // It counts as paused only until it has learnt whether it is.
  bool is_settling = false;             // In any phase: it keeps a slot for its workloads.
  std::string blockers;                 // For people, while pods hold it up.

  [[nodiscard]] bool allows_termination() const { return !is_paused && (phase == Phase::Cleared || is_out_of_time); }
  bool operator==(const DrainState&) const = default;
};

}  // namespace lifeboat
