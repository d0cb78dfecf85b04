#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "core/base/time.hpp"
#include "core/model/settling.hpp"

// Admission needs to know which nodes hold a slot, and whoever is to terminate a machine needs to know when that is
// safe. Neither may go by the record, which a node can write itself, so each plan says what this process has seen.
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
  // How far the drain has come with its pods. The later values let a machine go although pods are left.
  enum class Effort : std::uint8_t {
    Evicting,
    HadTime,    // There has been the time to tell every pod to stop.
    OutOfTime,  // A known deadline has passed as well.
  };
  enum class Paused : std::uint8_t {
    No,
    Maybe,  // The Pauses or the drain rules are still being read.
    Yes,
  };
  enum class Workloads : std::uint8_t { Settled, Settling, TimedOut };

  Rank rank;
  Effort effort = Effort::Evicting;
  Paused paused = Paused::No;
  Workloads workloads = Workloads::Settled;
  bool is_held_back = false;            // Admission has looked at the waiting drain, and has no slot for it.
  bool has_asked_for_all_pods = false;  // Each pod whose turn has come has had an answer to its eviction.
  bool is_stalled = false;
  std::string blockers;     // For people, while pods hold the drain up.
  std::string write_error;  // Why the API server refuses to update the Node.

  [[nodiscard]] bool is_paused() const { return paused != Paused::No; }
  [[nodiscard]] bool is_out_of_time() const { return effort == Effort::OutOfTime; }
  [[nodiscard]] bool is_settling() const { return workloads == Workloads::Settling; }
  [[nodiscard]] bool allows_termination() const {
    return !is_paused() && (phase == Phase::Cleared || is_out_of_time());
  }
  bool operator==(const DrainState&) const = default;
};

}  // namespace lifeboat
