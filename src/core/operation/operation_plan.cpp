#include "core/operation/operation_plan.hpp"

#include <algorithm>

#include "core/base/result.hpp"
#include "core/operation/operation_change.hpp"

namespace lifeboat {
namespace {

using enum Operation::Phase;

// A reboot that was requested would show within this, as a new boot or as a node that is not Ready.
constexpr Duration time_for_reboot_to_show = 2min;
// Whatever kept a controller from the API server may have kept the node's status away too.
constexpr Duration time_to_hear_again = 1min;

class OperationPlanner {
 public:
  OperationPlanner(Operation& operation, const OperationInputs& inputs, RequeueClock& clock)
      : operation_(operation), inputs_(inputs), node_(inputs.node), clock_(clock) {}

  OperationAction plan() && {
    note_if_taken(operation_, node_, inputs_.status, clock_.now());
    // A RepairPolicy can gain steps while the node is held by what was its last.
    if (operation_.phase == Held && operation_.has_taken(&StepTraits::only_marks)) {
      hold_if_last();
    }
    switch (operation_.phase) {
      case Draining:
        follow_drain();
        break;
      case Stepping:
        operation_.step->is_taken ? follow_step() : request_step();
        break;
      case Returning:
        verify();
        break;
      case Settling:
      case Held:
        follow_settling();
        break;
      case Failed:
        if (operation_.is_repair()) {
          begin_next_step();
        }
        break;
      case Pending:
      case Done:
        break;
    }
    return action_;
  }

 private:
  [[nodiscard]] bool has_cordoned() const {
    return inputs_.notice != nullptr &&
           inputs_.notice->action >= (inputs_.notice->cordon_only ? Action::Cordon : Action::Drain);
  }

  // Only a repair has a deadline of its own, after which it goes on with pods left.
  [[nodiscard]] bool is_drained() const {
    const bool is_done = operation_.is_repair() || inputs_.drain.phase == DrainState::Phase::Cleared;
    const bool needs_no_drain = inputs_.next_step == nullptr || traits_of(inputs_.next_step->kind).only_marks;
    return has_cordoned() &&
           ((inputs_.notice->cordon_only && needs_no_drain) || (is_done && inputs_.drain.allows_termination()));
  }

  bool may_step() {
    action_ = inputs_.is_admitted ? OperationAction::Wait : OperationAction::AskAdmission;
    return inputs_.is_admitted && is_drained();
  }

  // A Pause stops the clock, which afterwards starts afresh.
  void keep_time(Duration allowed, bool is_stopped) {
    operation_.until =
        is_stopped || allowed == 0s ? std::nullopt : std::optional(operation_.until.value_or(clock_.now() + allowed));
  }

  bool has_timed_out() {
    const Time earliest = inputs_.status.responsible_since + std::min(time_to_hear_again, operation_.return_timeout);
    return operation_.until && clock_.reached_or_requeue(std::max(*operation_.until, earliest));
  }

  [[nodiscard]] Duration timeout_of(const Step* step) const {
    return step != nullptr && (operation_.is_repair() || traits_of(step->kind).is_action) ? step->timeout
                                                                                          : operation_.return_timeout;
  }

  void fail(const std::string& why) { operation_ = as_failed(operation_, why, clock_.now()); }

  void on_step_failed(const std::string& why) {
    if (!operation_.is_repair()) {
      fail(why);
    } else if (inputs_.status.object_phase() == StepObjectState::Phase::Podless && operation_.steps_used > 0) {
      --operation_.steps_used;  // A Job that never had a pod was no try, so the harsher step has no turn yet.
      operation_.forget_step(Draining);
    } else {
      begin_next_step();
    }
  }

  void hold_if_last() { operation_.phase = operation_.steps_used >= inputs_.step_count ? Held : Returning; }

  // A step is stored first, and taken only by a later plan that finds it stored.
  void begin_next_step() {
    const Step* step = inputs_.next_step;
    if (step == nullptr) {
      run_out_of_steps();
      return;
    }
    if (!may_step()) {
      return;
    }
    operation_.phase = Stepping;
    operation_.steps_used = inputs_.next_index;
    operation_.step = {.kind = step->kind, .name = step->name(), .began = clock_.now(), .boot_id = node_.boot_id};
    operation_.until = clock_.now() + timeout_of(step);
    if (std::vector<std::string>& left = operation_.steps_left; !left.empty() && left.front() == step->name()) {
      left.erase(left.begin());
    }
    if (traits_of(step->kind).only_marks) {
      note_if_taken(operation_, node_, {.was_taken = true}, clock_.now());
      operation_.until.reset();
      hold_if_last();
    }
  }

  void run_out_of_steps() {
    if (operation_.is_repair()) {
      action_ = OperationAction::AskAdmission;  // Its hold says why there is no step.
      if (operation_.step && operation_.step->is_taken) {
        operation_.phase = Failed;
      }
    } else if (inputs_.is_admitted && (operation_.phase != Draining || is_drained())) {
      operation_.phase = Settling;
      operation_.until = clock_.now() + operation_.return_timeout;
    }
  }

  void follow_drain() {
    begin_next_step();
    if (operation_.phase != Draining || !has_cordoned() || inputs_.drain.paused == DrainState::Paused::Maybe) {
      return;
    }
    keep_time(inputs_.drain_timeout, inputs_.is_paused || inputs_.drain.is_paused());
    if (operation_.until && clock_.reached_or_requeue(*operation_.until)) {
      fail(fmt::format("it was not drained and Ready within giveUpDrainAfter, {}. {}",
                       format_duration(inputs_.drain_timeout),
                       inputs_.drain.blockers.empty() ? inputs_.why_held : inputs_.drain.blockers));
    }
  }

  void request_step() {
    const Step* step = inputs_.next_step;
    const StepStatus& status = inputs_.status;
    if (!operation_.is_repair()) {
      keep_time(timeout_of(step), inputs_.is_paused || !inputs_.why_held.empty());
      if (has_timed_out()) {
        fail(fmt::format("the step {} could not be taken in time{}", operation_.step->name,
                         status.error.empty() ? "" : ": " + status.error));
        return;
      }
    }
    if (step != nullptr && (step->kind != operation_.step->kind || step->name() != operation_.step->name)) {
      begin_next_step();  // The spec has changed.
    } else if (may_step() && step != nullptr &&
               (status.is_repeatable || !status.maybe_requested ||
                clock_.reached_or_requeue(*status.maybe_requested + time_for_reboot_to_show))) {
      action_ = OperationAction::TakeStep;
    }
  }

  // A reboot can well kill its own Job, so only an action's object says how the step went.
  void follow_step() {
    const StepAttempt& step = *operation_.step;
    const StepObjectState object = inputs_.status.object.copy().value_or(StepObjectState{});
    if (step.traits().only_marks) {
      hold_if_last();
    } else if (!step.traits().is_action || object.phase == StepObjectState::Phase::Succeeded) {
      operation_.phase = Returning;
      if (!operation_.is_repair()) {
        operation_.until = clock_.now() + operation_.return_timeout;
      }
    } else if (object.phase == StepObjectState::Phase::Failed) {
      on_step_failed(fmt::format("the step {} has failed: see {}", step.name, object.what));
    } else if (operation_.until = operation_.until.value_or(clock_.now() + operation_.return_timeout);
               has_timed_out()) {
      on_step_failed(
          fmt::format("the step {} has not finished within its timeout{}", step.name,
                      object.phase == StepObjectState::Phase::Podless ? ": " + object.what + " has no pod" : ""));
    }
  }

  // A repair that has worked is no longer due, and so never comes here.
  void verify() {
    const StepAttempt& step = *operation_.step;
    if (!operation_.is_repair() && is_back(node_, operation_)) {
      begin_next_step();
    } else if (has_timed_out()) {
      const std::string_view state = node_.readiness == Readiness::Ready ? "is still on its old boot" : "is not Ready";
      on_step_failed(fmt::format("it {} {} after the step {}, which is its returnTimeout",
                                 step.traits().terminates ? "is still there" : state,
                                 format_duration(operation_.return_timeout), step.name));
    }
  }

  void follow_settling() {
    if (operation_.is_repair()) {
      return;
    }
    const lifeboat::Settling settling = node_.record ? node_.record->settling : lifeboat::Settling{};
    // A restore starts the wait again, so a timeout from before the restore does not count.
    const bool is_restored = !node_.record || node_.record->stage == Stage::Settle ||
                             std::ranges::any_of(node_.notices, [](const Notice& each) {
                               return each.is_active() && each.action >= Action::Cordon;
                             });
    if (is_restored && settling.has_timed_out) {
      fail(fmt::format("its workloads are not Ready after {}: {}", format_duration(settling.timeout),
                       describe(settling)));
    } else if (operation_.phase == Held) {
      return;
    } else if (node_.readiness != Readiness::Ready && has_timed_out()) {
      fail("it has not stayed Ready");
    } else if (is_restored && settling.workloads.empty() && node_.readiness == Readiness::Ready) {
      operation_ = as_done(operation_, clock_.now());
    }
  }

  Operation& operation_;
  const OperationInputs& inputs_;
  const Node& node_;
  RequeueClock& clock_;
  OperationAction action_ = OperationAction::Wait;
};

}  // namespace

OperationAction plan_operation(Operation& operation, const OperationInputs& inputs, RequeueClock& clock) {
  return OperationPlanner(operation, inputs, clock).plan();
}

void note_if_taken(Operation& operation, const Node& node, const StepStatus& status, Time now) {
  if (operation.phase != Stepping || operation.step->is_taken) {
    return;
  }
  StepAttempt& step = *operation.step;
  // A node can reboot by itself, so a new boot shows a replacement only if one may have been requested.
  const bool is_replaced = step.traits().terminates && status.maybe_requested && node.readiness == Readiness::Ready;
  if (status.was_taken || status.object || ((step.traits().reboots || is_replaced) && has_new_boot(node, step))) {
    step.is_taken = true;
    step.taken_at = now;
    operation.steps_used += step.traits().terminates ? 0 : 1;
    operation.is_touched = operation.is_touched || !step.traits().only_marks;
  }
}

bool has_new_boot(const Node& node, const StepAttempt& step) {
  return !node.boot_id.empty() && node.boot_id != step.boot_id;
}

bool is_back(const Node& node, const Operation& operation) {
  const auto& step = operation.step;
  const bool changes_boot = step && (step->traits().reboots || step->traits().terminates);
  return node.readiness == Readiness::Ready && (!changes_boot || has_new_boot(node, *step));
}

}  // namespace lifeboat
