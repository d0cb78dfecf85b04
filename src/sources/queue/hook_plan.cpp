#include "sources/queue/hook_plan.hpp"

#include <algorithm>

#include "core/notices/lifetime.hpp"

namespace lifeboat::queue {
namespace {

// The range that AWS allows.
constexpr Seconds shortest_timeout = 30s;
constexpr Seconds longest_timeout = 2h;
constexpr Seconds longest_limit = 48h;

Time start_of(const Notice& notice) { return notice.issued.value_or(notice.seen); }
Time last_renewal(const Notice& notice) { return notice.hook.heartbeat.value_or(start_of(notice)); }
Time limit_of(const Notice& notice) { return start_of(notice) + notice.hook.limit.value_or(longest_limit); }

// A third of the timeout outlasts a leader's crash even at the shortest: 10 s, and 16 s for the election.
Duration interval_of(const Hook& hook, const Settings& settings) {
  if (const auto chosen = settings.heartbeat_interval) {
    return hook.timeout ? std::min<Duration>(*chosen, Duration{*hook.timeout} / 2) : *chosen;
  }
  return Duration{hook.timeout.value_or(shortest_timeout)} / 3;
}

// With no further heartbeat. If its timeout is unknown, the latest that it can be.
Time runs_out(const Notice& notice) {
  return std::min(last_renewal(notice) + notice.hook.timeout.value_or(longest_timeout), limit_of(notice));
}

// Empty once another would gain nothing, or --heartbeat-until forbids it.
std::optional<Time> next_heartbeat(const Notice& notice, const Settings& settings) {
  // The first goes out at once, to learn whether the hook is live and heartbeats are allowed.
  const bool at_once = !notice.hook.heartbeat && !settings.heartbeat_interval;
  const Time due = last_renewal(notice) + (at_once ? 0s : interval_of(notice.hook, settings));
  const bool forbidden = settings.heartbeat_until && due > start_of(notice) + *settings.heartbeat_until;
  return forbidden || runs_out(notice) >= limit_of(notice) ? std::nullopt : std::optional(due);
}

std::optional<Time> hook_deadline(const Notice& notice, const Settings& settings, Heartbeats heartbeats,
                                  RequeueClock& clock) {
  const auto timeout = notice.hook.timeout;
  if (!timeout) {
    return std::nullopt;
  }
  // One failure proves little, and a near deadline overrides budgets. So it waits for half the time to be used up.
  const bool lost =
      heartbeats == Heartbeats::Denied ||
      (heartbeats == Heartbeats::Failing && clock.reached_or_requeue(last_renewal(notice) + (Duration{*timeout} / 2)));
  if (lost || !next_heartbeat(notice, settings)) {
    return runs_out(notice);
  }
  if (!settings.heartbeat_until) {
    return limit_of(notice);
  }
  const Time last_beat_by_then = start_of(notice) + *settings.heartbeat_until - interval_of(notice.hook, settings);
  return std::clamp(last_beat_by_then + *timeout, runs_out(notice), limit_of(notice));
}

}  // namespace

HookStep next_hook_step(const HookState& state, const Settings& settings, RequeueClock& clock) {
  const Notice& notice = state.event.notice;
  const bool is_due =
      state.free_since && clock.reached_or_requeue(*state.free_since + settings.completion_delay.value_or(0s));
  const bool is_long_over = state.notice_has_ended || clock.reached_or_requeue(runs_out(notice) + survival_time);
  if (is_due && clock.reached_or_requeue(state.complete_at)) {
    return HookStep::Complete;
  }
  if (is_long_over) {
    return HookStep::GiveUp;
  }
  if (is_due) {
    return HookStep::Wait;  // If it cannot be completed, timing out does the same.
  }
  if (!notice.hook.timeout && clock.reached_or_requeue(state.describe_at)) {
    return HookStep::Describe;
  }
  // A launch hook's timeout is its owner's limit on the time to join, and is not ours to extend.
  const auto heartbeat = state.event.is_launch || have_heartbeats_ended(state, settings, clock)
                             ? std::nullopt
                             : next_heartbeat(notice, settings);
  return heartbeat && clock.reached_or_requeue(std::max(*heartbeat, state.heartbeat_at)) ? HookStep::Heartbeat
                                                                                         : HookStep::Wait;
}

bool have_heartbeats_ended(const HookState& state, const Settings& settings, RequeueClock& clock) {
  const Notice& notice = state.event.notice;
  // One that fails is tried again until the end, and no longer.
  return settings.heartbeat_until && (!next_heartbeat(notice, settings) ||
                                      (state.heartbeats != Heartbeats::Working &&
                                       clock.reached_or_requeue(start_of(notice) + *settings.heartbeat_until)));
}

void set_hook_deadline(HookState& state, const Settings& settings, RequeueClock& clock) {
  Notice& notice = state.event.notice;
  notice.deadline = hook_deadline(notice, settings, state.heartbeats, clock);
  notice.hook.ends = runs_out(notice);
}

void close_hook(Notice& notice, std::string_view how, Seconds grace, Time now) {
  notice.hook.outcome = how;
  notice.hook.ends = how == outcome::completed ? now : std::min(runs_out(notice), now);
  if (notice.hook.timeout) {
    notice.deadline = std::min(runs_out(notice), now + grace);
  }
}

}  // namespace lifeboat::queue
