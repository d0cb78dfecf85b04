#pragma once

#include "core/model/record.hpp"
#include "core/stages/node_snapshot.hpp"
#include "core/stages/plan.hpp"

namespace lifeboat {

// The record as it should be stored, with all that the plan has decided. `stage` is the one that waits. Only the
// process that has the node adds to its history.
Boxed<Record> record_of(const Plan& plan, const NodeSnapshot& snapshot, Stage stage, const NodeOwner& claim,
                        bool is_own, RequeueClock& clock);

}  // namespace lifeboat
