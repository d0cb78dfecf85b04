#pragma once

#include "providers/machine_api/platform.hpp"

namespace lifeboat::providers {

// OpenShift's Machine API, whose hooks are a list in the Machine's spec.
const Platform& openshift();

}  // namespace lifeboat::providers
