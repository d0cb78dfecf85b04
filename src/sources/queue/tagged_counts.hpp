#pragma once

#include "sources/queue/services.hpp"

namespace lifeboat::queue {

// Keeps aws-node-termination-handler's two gauges: the instances with the managed tag, and the nodes among them.
Task<> count_tagged_forever(Services services);

}  // namespace lifeboat::queue
