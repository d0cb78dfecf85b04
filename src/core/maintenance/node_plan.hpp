#pragma once

#include "core/maintenance/maintenance.hpp"
#include "core/model/drain_state.hpp"
#include "core/operation/operation_change.hpp"
#include "core/operation/step_status.hpp"

// What a Maintenance's spec means for one node that it has begun. core/operation does the rest.
namespace lifeboat {

struct MaintenanceNodeInputs {
  const Node& node;
  const Maintenance* maintenance = nullptr;  // Null if it was deleted before this process could read it.
  bool is_called_off = false;                // It has been deleted.
  bool is_stopped = false;                   // It lets no node start.
  bool is_paused = false;                    // By a Pause.
  bool is_outside_window = false;
  std::string awaited_replacement;  // Why a node that surges is not to be drained yet.
  std::optional<Hold> hold;         // On the node's next step.
  DrainState drain;
  StepStatus status;
};

struct MaintenanceNodePlan {
  OperationChange change;
  const Step* step_to_take = nullptr;
  std::string step_error;  // Why the stored step has not been taken.
};

MaintenanceNodePlan plan_maintenance_node(Operation operation, const MaintenanceNodeInputs& inputs,
                                          RequeueClock& clock);

}  // namespace lifeboat
