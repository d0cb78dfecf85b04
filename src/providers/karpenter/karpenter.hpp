#pragma once

#include "providers/machine_api/platform.hpp"

namespace lifeboat::providers {

// Karpenter, whose NodeClaims have no hooks: Lifeboat only deletes them.
const Platform& karpenter();

}  // namespace lifeboat::providers
