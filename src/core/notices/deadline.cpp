#include "core/notices/deadline.hpp"

#include <algorithm>

namespace lifeboat {
namespace {

// What a drain is planned for where the stated time is of no use.
constexpr Duration usual_warning = 2min;
// A machine that is still there this long after its end was not ended then.
constexpr Duration longest_overrun = 5min;
// The longest that any cloud gives is an hour, for a capacity block.
constexpr Duration longest_spot_warning = 2h;
// From the drain's start, or from when the node stopped being Ready if that is later.
constexpr Duration time_to_drain_dead_node = 10min;

std::optional<Time> earliest_hook_deadline(const Node& node) {
  Earliest earliest;
  for (const Notice& notice : node.notices) {
    earliest.offer(notice.is_active() && !notice.hook.name.empty() ? notice.deadline : std::nullopt);
  }
  return earliest.get();
}

// The start of maintenance is the earliest that it can come. Once that has passed, it says nothing of when it will.
bool is_in_window(const Notice& notice, Time now) {
  return notice.kind == NoticeKind::ScheduledEvent && notice.start && *notice.start <= now && !notice.timeout &&
         notice.deadline.value_or(*notice.start) == *notice.start;
}

Deadline guess_for(const Notice& notice) {
  const Time opened = notice.kind == NoticeKind::ScheduledEvent ? notice.start.value_or(Time{}) : Time{};
  return {.time = std::max(opened, notice.seen) + usual_warning};
}

bool is_plausible(const Notice& notice, Time stated) {
  const bool is_spot = notice.kind == NoticeKind::SpotInterruption;
  const bool is_clouds_date =
      is_spot || notice.kind == NoticeKind::ScheduledEvent || notice.kind == NoticeKind::StateChange;
  return !(is_clouds_date && stated < notice.seen - longest_overrun) &&
         !(is_spot && stated > notice.seen + longest_spot_warning);
}

}  // namespace

bool lacks_its_hook(const Notice& notice) {
  return notice.kind == NoticeKind::ASGLifecycle && !notice.deadline && notice.hook.name.empty();
}

std::optional<Time> end_of_overdue_hook(const Hook& hook, RequeueClock& clock) {
  const bool is_overdue = hook.is_open() && hook.timeout && hook.ends &&
                          clock.reached_or_requeue(*hook.ends - (Duration{*hook.timeout} / 3));
  return is_overdue ? hook.ends : std::nullopt;
}

bool repairs_dead_node(const Notice& notice, const Node& node) {
  return notice.kind == NoticeKind::Repair && !notice.timeout && node.readiness != Readiness::Ready;
}

std::optional<Time> stated_deadline(const Notice& notice, const Node& node) {
  if (notice.deadline && notice.shutdown_time && node.is_shutting_down) {
    return std::min(*notice.deadline, std::max(node.readiness_since, notice.seen) + *notice.shutdown_time);
  }
  if (notice.deadline) {
    return notice.deadline;
  }
  if (notice.timeout) {
    const auto from = notice.start ? notice.start : notice.drain_began;
    return from ? std::optional(*from + *notice.timeout) : std::nullopt;
  }
  if (repairs_dead_node(notice, node) && notice.drain_began) {
    return std::max(*notice.drain_began, node.readiness_since) + time_to_drain_dead_node;
  }
  if (lacks_its_hook(notice)) {
    return earliest_hook_deadline(node);
  }
  return notice.kind == NoticeKind::ScheduledEvent ? notice.start : std::nullopt;
}

std::optional<Deadline> deadline_of(const Notice& notice, const Node& node, const Cause* cause, Time now) {
  // A harmless event kills no pod, so its time is no reason to hurt one.
  if (is_in_window(notice, now)) {
    const bool has_end = notice.window_end >= std::max(*notice.start, notice.seen);
    return has_end ? Deadline{.time = *notice.window_end, .is_known = !notice.harmless} : guess_for(notice);
  }
  if (notice.paused_at) {
    return std::nullopt;
  }
  const auto stated = stated_deadline(notice, node);
  if (!stated) {
    return cause != nullptr ? cause->fallback_deadline : std::nullopt;
  }
  if (cause != nullptr && cause->spent_deadline == stated) {
    return std::nullopt;
  }
  return is_plausible(notice, *stated) ? Deadline{.time = *stated, .is_known = !notice.harmless} : guess_for(notice);
}

std::optional<Deadline> stored_deadline_of(const Notice& notice, const Node& node, Time now) {
  const Terms* terms = node.terms();
  return deadline_of(notice, node, terms != nullptr ? terms->find_cause(notice.name) : nullptr, now);
}

std::optional<Time> soonest_end_of(const Notice& notice, const Node& node, const Cause* cause, Time now) {
  Earliest earliest;
  earliest.offer(time_of(deadline_of(notice, node, cause, now)));
  earliest.offer(notice.soonest);
  earliest.offer(is_in_window(notice, now) ? std::optional(guess_for(notice).time) : std::nullopt);
  return earliest.get();
}

Time latest_past_time(const Node& node) {
  Time latest;
  for (const Notice& notice : node.notices) {
    // A person's command goes by the API server's clock, so its notice is no second opinion.
    if (traits_of(notice.kind).requester == Requester::Person) {
      continue;
    }
    // A spot notice is sent two minutes before its deadline, or later.
    const bool is_dated_by_deadline = notice.kind == NoticeKind::SpotInterruption && notice.deadline && !notice.issued;
    latest = std::max({latest, notice.seen,
                       is_dated_by_deadline ? *notice.deadline - usual_warning : notice.issued.value_or(Time{})});
  }
  return latest;
}

}  // namespace lifeboat
