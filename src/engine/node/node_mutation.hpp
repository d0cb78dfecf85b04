#pragma once

#include <functional>

#include "core/model/node.hpp"

// A source never writes a Node itself. It hands the evacuator a change, which is applied to the Node as it is at each
// attempt, and is stored in the same patch as the cordon that it leads to.
namespace lifeboat::engine {

// A change to what Lifeboat keeps on a Node. Applying it a second time must change nothing.
using NodeMutation = std::function<void(Node&, Time now)>;

inline bool is_stored(const NodeMutation& mutation, const Node& node, Time now) {
  Node mutated = node;
  mutation(mutated, now);
  return mutated == node;
}

}  // namespace lifeboat::engine
