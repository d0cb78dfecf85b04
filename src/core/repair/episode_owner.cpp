#include "core/repair/episode_owner.hpp"

namespace lifeboat {
namespace {

constexpr Duration abandoned_after = 10min;

// How long a change must have been due. Nothing means for good.
std::optional<Duration> patience_with(const ForeignEpisode& episode) {
  if (episode.controller == Liveness::Gone) {
    return episode.could_carry_on ? 0s : abandoned_after;  // A restart also leaves a Lease free for a moment.
  }
  return episode.controller == Liveness::Unknown && episode.could_carry_on ? std::optional(abandoned_after)
                                                                           : std::nullopt;
}

}  // namespace

bool may_take_over(const ForeignEpisode& episode, EpisodeWatch& watch, Moment& moment) {
  const auto patience = episode.is_overdue ? patience_with(episode) : std::nullopt;
  if (!patience || episode.stored != watch.stored) {
    watch = {.stored = episode.stored};
  }
  if (!patience) {
    return false;
  }
  watch.overdue_since = watch.overdue_since.value_or(moment.now());
  return moment.has_reached(*watch.overdue_since + *patience);
}

}  // namespace lifeboat
