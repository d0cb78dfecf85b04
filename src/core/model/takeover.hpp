#pragma once

#include "core/base/time.hpp"
#include "core/model/evacuator_id.hpp"

// Several processes can see one node. While the owner of a drain or an operation lives, no other may touch that work;
// but an owner that has died must not leave it stranded. A controller's Lease shows whether it lives. Any other owner
// can only be judged by its work: the others plan the same from what is stored, and adopt it if what is due stays
// undone.
namespace lifeboat {

// What the owner has left undone, by how long it is waited for.
enum class OverdueWork : std::uint8_t {
  None,
  Slow,     // A blocked drain or an operation, which can rightly show no sign of life for minutes.
  Routine,  // An eviction or a mark.
  Urgent,   // A notice or a deadline would be missed, which counts even against an owner that holds its Lease.
};

struct OthersWork {
  Liveness owner = Liveness::Unknown;
  bool can_carry_on = true;  // If not, the feature is off in this process, which could only call the work off.
  OverdueWork overdue = OverdueWork::None;
  std::size_t progress = 0;      // A hash that changes whenever the owner does something.
  std::optional<Time> deadline;  // The nearer it is, the sooner urgent work is adopted.
};

// What is remembered of another's work from one plan to the next.
struct TakeoverTimer {
  std::size_t progress = 0;
  OverdueWork overdue = OverdueWork::None;
  Time overdue_since;
};

bool may_take_over(const OthersWork& work, TakeoverTimer& timer, RequeueClock& clock);

}  // namespace lifeboat
