#pragma once

#include <memory>

#include "providers/base/provider.hpp"
#include "providers/base/services.hpp"

namespace lifeboat::providers {

// The instance in a Node's providerID, through EC2 and Auto Scaling. Null for a controller that cannot call AWS.
std::unique_ptr<Provider> make_ec2_provider(const Services& services);

}  // namespace lifeboat::providers
