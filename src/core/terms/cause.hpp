#pragma once

#include "core/model/policy.hpp"

// The one place where flags meet a notice: whether it calls for a drain yet, and what to assume where it is silent.
// The answer is stored with the terms, and nobody asks again.
namespace lifeboat {

Cause resolve_cause(const Notice& notice, const Node& node, const EvacuatorPolicy& policy, RequeueClock& clock);

// Whether this process's own source wrote the notice, and waits for a drain before it can go on.
bool needs_own_drain(const Notice& notice, const EvacuatorPolicy& policy);

// Whether it is for another process to begin on the notice. A command leaves all but its own, and a repair or a
// deletion is begun by the controller that paces it and will end the machine.
bool is_left_to_others(const Notice& notice, const Node& node, const EvacuatorPolicy& policy);

}  // namespace lifeboat
