#pragma once

#include <memory>

#include "providers/base/services.hpp"
#include "providers/machine_api/guard.hpp"

namespace lifeboat::providers {

// While OpenShift upgrades itself, its nodes go down one after another and are meant to.
std::unique_ptr<Guard> make_upgrade_guard(const Services& services, const Guard::Needs& needs);

}  // namespace lifeboat::providers
