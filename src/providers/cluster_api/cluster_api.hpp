#pragma once

#include "providers/machine_api/platform.hpp"

namespace lifeboat::providers {

// Cluster API, whose hooks are annotations, and whose two versions keep the same facts in different fields.
const Platform& cluster_api();

}  // namespace lifeboat::providers
