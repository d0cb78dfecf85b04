#pragma once

#include <optional>
#include <string>

#include "core/model/drain_state.hpp"
#include "core/model/node.hpp"

// A person's `drain` is a notice like any other, with only the terms that were typed. It must not inherit the deadline
// of a request that is over, nor loosen one that someone else is still carrying out.
namespace lifeboat {

struct ManualDrain {
  std::string description;  // It names the person, and so tells their requests from those of others.
  std::optional<Duration> time_allowed;

  std::optional<Seconds> pod_grace;
  std::optional<Seconds> skip_wait;
  bool replace_first = false;
  bool make_room = false;
  bool skips_eviction = false;
  Consent consent;
  bool only_reboots = false;
  bool ignores_pause = false;
  std::optional<Duration> settle_timeout;
  // With a batch, the drain waits for its turn, and its time runs from then.
  std::string batch;
  std::optional<Share> max_concurrent;
  std::vector<std::string> group_labels;
};

// One that stands, whoever wrote it; and one that `lifeboat drain` wrote.
const Notice* find_manual_notice(const Node& node);
const Notice* find_drain_request(const Node& node);

// Applying it again at the same `now` changes nothing.
void request_drain(Node& node, const ManualDrain& request, Time now);
void withdraw_manual_notices(Node& node, Time now);

}  // namespace lifeboat
