#pragma once

#include "core/model/drain_state.hpp"
#include "core/model/node.hpp"
#include "core/operation/step_status.hpp"

// Takes one operation a phase further. Every safety rule about a step is here, for repair and maintenance alike. They
// differ in one thing: a repair goes on to its next step when one has not helped, and a Maintenance when one has
// worked.
namespace lifeboat {

struct OperationInputs {
  const Node& node;
  const Notice* notice = nullptr;  // The operation's own.
  const DrainState& drain;
  const StepStatus& status;
  // The stored step while it has not been taken, and otherwise the one after it. Null if none is left.
  const Step* next_step = nullptr;
  std::size_t next_index = 0;
  std::size_t step_count = 0;
  bool is_admitted = false;  // Admission is asked again before each step.
  std::string why_held;      // If it is not.
  bool is_paused = false;    // By a Pause, which also stops the timeouts.
  Duration drain_timeout{};  // After this the operation gives up. Zero for never.
};

enum class OperationAction : std::uint8_t {
  Wait,
  AskAdmission,  // It has come to a step, and is not admitted.
  TakeStep,      // The stored step is to be carried out now.
};

OperationAction plan_operation(Operation& operation, const OperationInputs& inputs, RequeueClock& clock);

// Marks the stored step as taken, if its provider has said so or it shows on the node.
void note_if_taken(Operation& operation, const Node& node, const StepStatus& status, Time now);

}  // namespace lifeboat
