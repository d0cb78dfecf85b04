#pragma once

#include "core/maintenance/maintenance.hpp"
#include "core/model/drain_state.hpp"
#include "core/repair/decision.hpp"

// Takes one node's visit a phase further: through its drain, each step and the return from it, and its settling.
namespace lifeboat {

struct VisitCase {
  const Node& node;
  const Visit& visit;
  const Maintenance* maintenance = nullptr;  // Null if it was deleted before this process could read it.
  bool is_called_off = false;
  bool is_stopped = false;  // As in MaintenanceAdmission.
  bool is_paused = false;   // By a Pause.
  DrainState drain;
  std::optional<StepObjectState> step_object;
  bool owner_takes_step = false;
  bool step_was_taken = false;  // The provider has accepted the stored step.
  // When the stored step may last have been asked for with no answer: by a call that failed, or by an earlier leader.
  std::optional<Time> maybe_asked;
  std::string read_error;  // Why the step has not been taken.
  Time responsible_since;
};

struct VisitDecision {
  std::optional<Visit> visit;   // As it should be stored.
  const Step* order = nullptr;  // The stored step is to be carried out now.
};

VisitDecision plan_visit(const VisitCase& subject, RequeueClock& clock);

}  // namespace lifeboat
