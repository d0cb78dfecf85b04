#pragma once

#include <optional>
#include <vector>

#include "core/node.hpp"
#include "core/policy.hpp"

namespace lifeboat {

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
};

std::optional<Time> deadline_of(const Notice& notice, const Policy& policy);

// Ends the notices whose time has come, drops long-ended ones, and notes on the rest what is done about them.
Verdict judge_notices(Node& node, const Policy& policy, Moment& moment);

}  // namespace lifeboat
