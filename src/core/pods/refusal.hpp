#pragma once

#include "core/pods/pod_inputs.hpp"

namespace lifeboat {

// What is said of a pod whose eviction is refused, or gets no answer. A process that carries a drain on has been
// refused nothing yet. What the node's record says stands until it knows as much, so that a restart neither hides a
// blocked pod nor resets the time for which it has been blocked.
std::optional<Blocker> explain_refusal(const PodInputs& subject, const Node& node, Time started, RequeueClock& clock);

}  // namespace lifeboat
