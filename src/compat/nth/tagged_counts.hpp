#pragma once

#include <string>

#include "clouds/aws/client.hpp"
#include "engine/fleet.hpp"

namespace lifeboat::nth {

// Keeps NTH's two gauges: the instances with the managed tag, and the nodes among them.
Task<> count_tagged_forever(aws::Client& aws, const engine::Fleet& fleet, std::string tag);

}  // namespace lifeboat::nth
