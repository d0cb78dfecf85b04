#pragma once

#include <optional>
#include <string_view>

#include "core/model/node.hpp"

// An eviction does not say which tool has sent it, or how long that will go on trying. Its Node's marks do.
namespace lifeboat {

struct Drainer {
  std::string_view tool;  // Empty if the marks do not name one.
  // How long it can be held, from its first eviction, and still finish before it gives up.
  std::optional<Duration> patience;
  bool adds_nodes = false;
};

// Nothing for a node that is open to new pods. Whoever evicts there, as the descheduler does, may not try again, and a
// replacement could come to the same node.
std::optional<Drainer> drainer_of(const Node& node);

}  // namespace lifeboat
