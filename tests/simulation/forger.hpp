// A kubelet can write any annotation, label or condition of its own Node. This one writes what Lifeboat would, in
// well-formed documents that contradict each other and name things that do not exist.
#pragma once

#include "store.hpp"

namespace lifeboat::simulation {

// A patch for `node`, which is made up or is one of Lifeboat's own writes with a few fields changed.
json::value forge_patch(const Store& store, const Object& node, Time now, Dice& dice);

}  // namespace lifeboat::simulation
