#pragma once

#include <optional>
#include <string>

#include "core/base/time.hpp"
#include "core/model/evacuator_id.hpp"

// Two installs can see one broken node, and one of them may have repair turned off. An episode therefore names its
// controller, and no other changes it, least of all calls it off, while that one may be alive.
namespace lifeboat {

// Another controller's episode, as this one sees it now.
struct ForeignEpisode {
  std::string stored;
  Liveness controller = Liveness::Unknown;
  bool is_overdue = false;      // This controller would change it, or take its step.
  bool could_carry_on = false;  // This controller has repair turned on.
};

// What is remembered of it from one round to the next.
struct EpisodeWatch {
  std::string stored;
  std::optional<Time> overdue_since;
};

bool may_take_over(const ForeignEpisode& episode, EpisodeWatch& watch, RequeueClock& clock);

}  // namespace lifeboat
