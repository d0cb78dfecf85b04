#include "core/repair/episode_owner.hpp"

namespace lifeboat {
namespace {

constexpr Duration abandoned_after = 10min;

// How long a change must have been due. Nothing means for good.
std::optional<Duration> timeout_with(const ForeignEpisode& episode) {
  if (episode.controller == Liveness::Gone) {
    return episode.could_carry_on ? 0s : abandoned_after;  // A restart also leaves a Lease free for a moment.
  }
  return episode.controller == Liveness::Unknown && episode.could_carry_on ? std::optional(abandoned_after)
                                                                           : std::nullopt;
}

}  // namespace

bool may_take_over(const ForeignEpisode& episode, EpisodeWatch& watch, RequeueClock& clock) {
  const auto timeout = episode.is_overdue ? timeout_with(episode) : std::nullopt;
  if (!timeout || episode.stored != watch.stored) {
    watch = {.stored = episode.stored};
  }
  if (!timeout) {
    return false;
  }
  watch.overdue_since = watch.overdue_since.value_or(clock.now());
  return clock.reached_or_requeue(*watch.overdue_since + *timeout);
}

}  // namespace lifeboat
