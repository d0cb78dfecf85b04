#pragma once

#include <memory>

#include "providers/base/services.hpp"
#include "providers/machine_api/guard.hpp"

namespace lifeboat::providers {

// A NodePool's disruption budget of 0 is how Karpenter's users say that none of its nodes is to be touched.
std::unique_ptr<Guard> make_budget_guard(const Services& services, const Guard::Needs& needs);

}  // namespace lifeboat::providers
