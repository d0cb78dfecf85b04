#pragma once

#include <memory>

#include "providers/step_objects/step_objects.hpp"

namespace lifeboat::providers {

// Runs a PodTemplate as a Job on the node, for a `job` action or a Reboot. The template comes from the controller's own
// namespace, so that the right to edit a policy is not the right to run new code.
std::unique_ptr<StepObjects> make_jobs(const Services& services);

}  // namespace lifeboat::providers
