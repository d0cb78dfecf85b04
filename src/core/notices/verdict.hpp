#pragma once

#include <optional>
#include <vector>

#include "core/admission/pacing.hpp"
#include "core/model/node.hpp"
#include "core/model/policy.hpp"

namespace lifeboat {

// A node that is still Ready this long after it should have gone is restored.
constexpr Duration survival_time = 10min;

// What a node's notices, taken together, call for.
struct Verdict {
  Action action = Action::None;
  // The strongest action that any evacuator has taken for a notice that still stands. Marks are undone by this, and
  // not by `action`, so that two evacuators with different policies never fight.
  Action held = Action::None;
  // The earliest deadline among the notices that call for a drain.
  std::optional<Time> deadline;
  // The notices that call for at least a cordon, most pressing first.
  std::vector<Notice> causes;
  // Set if a drain is called for, and waits to be admitted.
  std::optional<Rank> waiting;
};

std::optional<Time> deadline_of(const Notice& notice, const Node& node, const Policy& policy);

// Ends the notices whose time has come, drops long-ended ones, and notes on the rest what is done about them.
// Unless the node is `admitted`, a drain that can wait does.
Verdict judge_notices(Node& node, const Policy& policy, bool admitted, Moment& moment);

}  // namespace lifeboat
