#pragma once

#include <memory>

#include "providers/base/services.hpp"
#include "providers/machine_api/guard.hpp"

namespace lifeboat::providers {

// Cluster API's Clusters, which can be paused, and its MachineDrainRules.
std::unique_ptr<Guard> make_cluster_guard(const Services& services, const Guard::Needs& needs);

}  // namespace lifeboat::providers
