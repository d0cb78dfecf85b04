#pragma once

#include "cli/context.hpp"

namespace lifeboat::cli {

// As kubectl drain does, refuses to begin on any of the nodes while one has a pod that the flags protect.
Task<Result<>> check_pods(Context& context, const std::vector<Node>& nodes);

}  // namespace lifeboat::cli
