#pragma once

#include "cli/context.hpp"
#include "core/forecast/snapshot.hpp"

namespace lifeboat::cli {

// Reads what a forecast for those nodes needs. Only nodes, pods and budgets are essential: what else may not be listed
// is added to `gaps`, as what therefore cannot be judged.
Task<Result<>> read_snapshot(Context& context, const std::vector<Node>& nodes, ClusterSnapshot& cluster,
                             std::set<std::string>& gaps);

}  // namespace lifeboat::cli
