#pragma once

#include <optional>
#include <string>

#include "core/model/drain_state.hpp"
#include "core/model/node.hpp"

// A person's `drain` is a notice like any other, with only the terms that were typed. It must not inherit the deadline
// of a request that is over, nor loosen one that someone else is still carrying out.
namespace lifeboat {

struct ManualDrain {
  // Its description names the person, and so tells their requests from those of others. With a batch, the drain waits
  // for its turn, and its time runs from then.
  Notice notice;
  std::optional<Duration> time_allowed;
};

// One that stands, whoever wrote it; and one that `lifeboat drain` wrote.
const Notice* find_manual_notice(const Node& node);
const Notice* find_drain_request(const Node& node);

// Applying it again at the same `now` changes nothing.
void request_drain(Node& node, const ManualDrain& request, Time now);
void withdraw_manual_notices(Node& node, Time now);

}  // namespace lifeboat
