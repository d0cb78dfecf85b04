#include "core/maintenance/node_plan.hpp"

#include <algorithm>

#include "core/operation/operation_plan.hpp"
#include "core/operation/verification.hpp"

namespace lifeboat {
namespace {

using enum Operation::Phase;

// Its machine is about to go, or is in other hands.
bool is_claimed(const Node& node) {
  constexpr std::array kinds{NoticeKind::SpotInterruption, NoticeKind::StateChange, NoticeKind::ASGLifecycle,
                             NoticeKind::MachineDeletion,  NoticeKind::Repair,      NoticeKind::Fenced};
  return node.is_deleted || std::ranges::any_of(kinds, [&](NoticeKind kind) { return node.has_notice(kind); });
}

// A node that a step may have touched is seen through, even if its Maintenance has been deleted.
bool is_to_be_dropped(const Operation& operation, const MaintenanceNodeInputs& inputs) {
  const bool is_touched = may_be_touched(operation, inputs.node, inputs.status);
  if (!inputs.is_called_off) {
    const Notice* notice = notice_of(inputs.node, operation);
    const bool is_before_step = operation.phase == Draining ||
                                (operation.phase == Stepping && !operation.step->is_taken && !inputs.status.object);
    return !is_touched && is_before_step &&
           (inputs.is_outside_window || (inputs.is_stopped && (notice == nullptr || notice->action < Action::Cordon)));
  }
  const bool has_come_back = operation.step && !operation.step->traits().is_action && is_back(inputs.node, operation);
  return !operation.holds_node() || !is_touched || operation.phase == Held ||
         (operation.phase == Failed && has_come_back);
}

// Until a step is taken the node follows every edit. So a person who sees what blocks the drain can still force it.
void follow_spec(Operation& operation, const Maintenance& maintenance, const MaintenanceNodeInputs& inputs) {
  if (operation.phase == Stepping && !operation.step->is_taken && !inputs.status.object &&
      !may_be_touched(operation, inputs.node, inputs.status) &&
      maintenance.find_step(operation.step->name) == nullptr) {
    operation.forget_step(Draining);
  }
  if (operation.phase != Draining) {
    return;
  }
  // A deletion cannot be taken back, and its drain would spare no pod. With no pod to move, nothing is gained by it.
  if (const auto& pods = inputs.status.pods; operation.surges && pods) {
    const auto moves = [](const Pod* pod) { return !pod->from_daemon_set && !pod->mirror && !pod->finished; };
    operation.surges = std::ranges::any_of(*pods, moves) && std::ranges::none_of(*pods, [&](const Pod* pod) {
                         return moves(pod) && !maintenance.force && !pod->is_safe_to_evict &&
                                (pod->is_unmanaged() || pod->has_local_data);
                       });
  }
  take_steps_from(maintenance, operation);
}

// Empty if the spec still has each step that the node has yet to take.
std::string find_lost_step(const Operation& operation, const Maintenance& maintenance, const StepStatus& status) {
  if (operation.phase == Stepping && !operation.step->is_taken && !status.object && !status.was_taken &&
      maintenance.find_step(operation.step->name) == nullptr) {
    return operation.step->name;
  }
  const std::string* lost = find_pointer(
      operation.steps_left, [&](const std::string& name) { return maintenance.find_step(name) == nullptr; });
  return lost != nullptr && operation.phase == Returning ? *lost : "";
}

void follow_surge(Operation& operation, const MaintenanceNodeInputs& inputs, Time now) {
  if (!operation.awaits_surge() || operation.phase != Returning) {
    return;
  }
  operation.waiting_for = inputs.awaited_replacement;
  if (operation.waiting_for.empty()) {
    operation.only_cordons = false;
    operation.until =
        now + operation.return_timeout + (inputs.maintenance != nullptr ? inputs.maintenance->give_up_drain_after : 0s);
  }
}

// Drops the names that the spec no longer has, and Cordon or Drain unless it is the last step.
const Step* next_step_of(Operation& operation, const Maintenance* maintenance) {
  const auto find = [&](const std::string& name) {
    return maintenance != nullptr ? maintenance->find_step(name) : nullptr;
  };
  if (operation.phase == Stepping && !operation.step->is_taken) {
    return find(operation.step->name);
  }
  std::vector<std::string>& left = operation.steps_left;
  const auto next = std::ranges::find_if(left, [&](const std::string& name) {
    const Step* step = find(name);
    return step != nullptr && (&name == &left.back() || !traits_of(step->kind).only_marks);
  });
  const Step* step = next != left.end() ? find(*next) : nullptr;
  // While a Job runs, the names stay. One that is lost then fails the node once the Job is over.
  if (operation.phase != Stepping) {
    left.erase(left.begin(), next);
  }
  return step;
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
  const bool was_under_way = operation.is_under_way();
  if (maintenance != nullptr && maintenance->spec_error.empty()) {
    follow_spec(operation, *maintenance, inputs);
    if (const std::string lost = find_lost_step(operation, *maintenance, inputs.status); !lost.empty()) {
      operation =
          as_failed(operation, fmt::format("the step {} was taken out of the spec before its turn", lost), clock.now());
    }
  }
  follow_surge(operation, inputs, clock.now());
  const Step* step = is_valid ? next_step_of(operation, maintenance) : nullptr;
  const bool touches_machine = step != nullptr && !traits_of(step->kind).only_marks;
  const bool may_step = !inputs.hold && !inputs.is_paused && node.readiness == Readiness::Ready && !is_claimed(node);
  const OperationAction action =
      plan_operation(operation,
                     {.node = node,
                      .notice = notice_of(node, operation),
                      .drain = inputs.drain,
                      .status = inputs.status,
                      .next_step = step,
                      .next_index = operation.steps_used,
                      .step_count = operation.steps_used + operation.steps_left.size(),
                      .is_admitted = is_valid && (!touches_machine || may_step),
                      .why_held = inputs.hold ? inputs.hold->message : "",
                      .is_paused = inputs.is_paused || inputs.is_outside_window,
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
