#include "core/maintenance/node_plan.hpp"

#include <algorithm>

#include "core/operation/operation_plan.hpp"

namespace lifeboat {
namespace {

using enum Operation::Phase;

// Its machine is about to go, or is in other hands.
bool is_claimed(const Node& node) {
  constexpr std::array kinds{NoticeKind::SpotInterruption, NoticeKind::StateChange, NoticeKind::ASGLifecycle,
                             NoticeKind::MachineDeletion, NoticeKind::Repair};
  return node.is_deleted || std::ranges::any_of(kinds, [&](NoticeKind kind) { return node.has_notice(kind); });
}

// A node that a step may have touched is seen through, even if its Maintenance has been deleted.
bool is_to_be_dropped(const Operation& operation, const MaintenanceNodeInputs& inputs) {
  if (!inputs.is_called_off) {
    const Notice* notice = notice_of(inputs.node, operation);
    return operation.phase == Draining && inputs.is_stopped && (notice == nullptr || notice->action < Action::Cordon);
  }
  const StepStatus& status = inputs.status;
  const bool may_be_touched = operation.is_touched || status.was_taken || status.object || status.maybe_requested;
  const bool has_come_back = operation.step && !operation.step->traits().is_action && is_back(inputs.node, operation);
  return !operation.holds_node() || !may_be_touched || operation.phase == Draining || operation.phase == Held ||
         (operation.phase == Failed && has_come_back);
}

// Drops the names that the spec no longer has, and Cordon or Drain unless it is the last step.
const Step* next_step_of(Operation& operation, const Maintenance* maintenance) {
  const auto find = [&](const std::string& name) {
    return maintenance != nullptr ? maintenance->find_step(name) : nullptr;
  };
  if (operation.phase == Stepping && !operation.step->is_taken) {
    return find(operation.step->name);
  }
  for (std::vector<std::string>& left = operation.steps_left; !left.empty(); left.erase(left.begin())) {
    if (const Step* step = find(left.front());
        step != nullptr && (left.size() == 1 || !traits_of(step->kind).only_marks)) {
      return step;
    }
  }
  return nullptr;
}

}  // namespace

MaintenanceNodePlan plan_maintenance_node(Operation operation, const MaintenanceNodeInputs& inputs,
                                          RequeueClock& clock) {
  const Node& node = inputs.node;
  const Maintenance* maintenance = inputs.maintenance;
  assert_that(maintenance != nullptr || inputs.is_called_off, "an operation without its Maintenance is called off");
  if (is_to_be_dropped(operation, inputs)) {
    return {.change = {.uid = operation.uid}};
  }
  const bool is_valid = inputs.is_called_off || maintenance->spec_error.empty();
  // A person who sees what blocks the drain can still force it.
  if (operation.phase == Draining && is_valid) {
    operation.force = maintenance->force;
    operation.only_reboots = maintenance->only_reboots();
  }
  const Step* step = is_valid ? next_step_of(operation, maintenance) : nullptr;
  const bool touches_machine = step != nullptr && !traits_of(step->kind).only_marks;
  const bool may_be_touched =
      !inputs.hold && !inputs.is_paused && node.readiness == Readiness::Ready && !is_claimed(node);
  const bool was_under_way = operation.is_under_way();
  const OperationAction action =
      plan_operation(operation,
                     {.node = node,
                      .notice = notice_of(node, operation),
                      .drain = inputs.drain,
                      .status = inputs.status,
                      .next_step = step,
                      .next_index = operation.steps_used,
                      .step_count = operation.steps_used + operation.steps_left.size(),
                      .is_admitted = is_valid && (!touches_machine || may_be_touched),
                      .why_held = inputs.hold ? inputs.hold->message : "",
                      .is_paused = inputs.is_paused,
                      .drain_timeout = maintenance != nullptr ? maintenance->give_up_drain_after : 0s},
                     clock);
  // The condition may have come and gone on the way, as when a step has installed a kernel.
  if (was_under_way && !operation.is_under_way()) {
    operation.cause = maintenance != nullptr ? maintenance->cause_on(node) : std::nullopt;
  }
  return {.change = change_to(operation),
          .step_to_take = action == OperationAction::TakeStep ? step : nullptr,
          .step_error = inputs.status.error};
}

}  // namespace lifeboat
