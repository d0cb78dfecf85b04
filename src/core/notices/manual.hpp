#pragma once

#include <optional>
#include <string>

#include "core/model/node.hpp"

// What a person's `drain` and `restore` do to a node.
namespace lifeboat {

struct ManualDrain {
  std::string description;
  std::optional<Duration> time_allowed;
  std::optional<Seconds> pod_grace;
  bool replace_first = false;
};

const Notice* find_manual_notice(const Node& node);

// A Manual notice that already stands is carried on, and keeps whatever this request does not give.
void request_drain(Node& node, const ManualDrain& request, Time now);
void withdraw_manual_notices(Node& node, Time now);

// Undoes the marks and conditions that no notice holds any more. It takes no policy, so it starts nothing.
void undo_unheld_marks(Node& node);

}  // namespace lifeboat
