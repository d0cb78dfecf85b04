#include "core/model/takeover.hpp"

namespace lifeboat {

bool may_take_over(const OthersWork& work, TakeoverTimer& timer, RequeueClock& clock) {
  constexpr Duration slow_timeout = 10min;
  constexpr Duration routine_timeout = 10s;
  constexpr Duration shortest_timeout =
      3s;  // A living evacuator can take 2 s past a pod's last safe moment to delete it.
  if (work.owner == Liveness::Gone && work.can_carry_on) {
    return true;
  }
  // Calling work off is worse than carrying it on, and a restart also leaves a Lease free for a moment. So that waits.
  const bool is_in_doubt = work.owner == (work.can_carry_on ? Liveness::Unknown : Liveness::Gone);
  const OverdueWork overdue = is_in_doubt || work.overdue == OverdueWork::Urgent ? work.overdue : OverdueWork::None;
  const bool is_fresh = timer.overdue == OverdueWork::None ||
                        (overdue == OverdueWork::Slow) != (timer.overdue == OverdueWork::Slow) ||
                        (work.progress != timer.progress && overdue != OverdueWork::Urgent);
  timer = {
      .progress = work.progress, .overdue = overdue, .overdue_since = is_fresh ? clock.now() : timer.overdue_since};

  Duration timeout = overdue == OverdueWork::Slow ? slow_timeout : routine_timeout;
  if (overdue == OverdueWork::Urgent && work.deadline) {
    timeout = std::clamp((*work.deadline - timer.overdue_since) / 8, shortest_timeout, routine_timeout);
  }
  return overdue != OverdueWork::None && clock.reached_or_requeue(timer.overdue_since + timeout);
}

}  // namespace lifeboat
