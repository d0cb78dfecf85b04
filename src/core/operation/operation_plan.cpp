#include "core/operation/operation_plan.hpp"

#include <algorithm>

#include "core/base/result.hpp"
#include "core/operation/operation_change.hpp"
#include "core/operation/verification.hpp"

namespace lifeboat {
namespace {

using enum Operation::Phase;

// A reboot that was requested would show within this, as a new boot or as a node that is not Ready.
constexpr Duration time_for_reboot_to_show = 2min;
// Whatever kept a controller from the API server may have kept the node's status away too.
constexpr Duration time_to_hear_again = 1min;

// The drain itself may have taken down what a Job needs, such as a webhook. The node is then best restored soon.
constexpr Duration time_for_job_to_get_pod = 2min;
// The node controller's grace period is 50 s by default.
constexpr Duration time_to_mark_unreachable = 1min;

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
    fail_if_job_cannot_start();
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
    const StepTraits& next = traits_of(inputs_.next_step != nullptr ? inputs_.next_step->kind : StepKind::Cordon);
    if (next.fences && node_.readiness == Readiness::Unreachable) {
      return has_cordoned();  // No pod can be stopped there, but by fencing.
    }
    const bool needs_no_drain = next.only_marks || (next.terminates && operation_.surges);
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

  void fail(const std::string& why) {
    // A node that its Job has shut down goes on looking Ready for a while, and the pod as if it had never started.
    const bool may_be_down =
        operation_.is_at_steps() && inputs_.status.object_phase() == StepObjectState::Phase::Starting &&
        clock_.now() < operation_.step->taken_at.value_or(operation_.step->began) + time_to_mark_unreachable;
    operation_.is_touched = may_be_down || may_be_touched(operation_, node_, inputs_.status);
    operation_ = as_failed(operation_, why, clock_.now());
  }

  void fail_if_job_cannot_start() {
    const StepStatus& status = inputs_.status;
    if (operation_.is_repair() || !operation_.is_at_steps() || may_be_touched(operation_, node_, status)) {
      return;
    }
    const StepAttempt& step = *operation_.step;
    const bool is_podless = status.object_phase() == StepObjectState::Phase::Podless;
    const bool is_refused = !step.is_taken && !status.error.empty() && !inputs_.is_paused && inputs_.why_held.empty();
    const Duration allowed = std::min(time_for_job_to_get_pod, timeout_of(inputs_.next_step));
    if ((is_podless || is_refused) && clock_.reached_or_requeue(step.taken_at.value_or(step.began) + allowed)) {
      fail(fmt::format("the step {} could not be taken in time: {}", step.name,
                       is_podless ? status.object->what + " has no pod that can run" : status.error));
    }
  }

  void on_step_failed(const std::string& why) {
    if (!operation_.is_repair()) {
      fail(why);
    } else if (has_never_run(*operation_.step, node_, inputs_.status) && operation_.steps_used > 0) {
      --operation_.steps_used;  // A Job that never ran was no try, so the harsher step has no turn yet.
      operation_.is_touched = !operation_.step->is_first;
      operation_.steps_taken.resize(std::max(operation_.steps_taken.size(), 1UZ) - 1);
      operation_.forget_step(Draining);
    } else {
      begin_next_step();
    }
  }

  void hold_if_last() { operation_.phase = operation_.steps_used >= inputs_.step_count ? Held : Returning; }

  // Returns false while they have yet to be read.
  bool note_pods_to_verify(const StepTraits& next) {
    if (next.only_marks || next.fences || (operation_.is_touched && operation_.phase != Draining) ||
        node_.readiness == Readiness::Unreachable) {
      return true;
    }
    if (inputs_.status.pods) {
      note_system_pods(operation_, *inputs_.status.pods);
    }
    return inputs_.status.pods.has_value();
  }

  // A step is stored first, and taken only by a later plan that finds it stored.
  void begin_next_step() {
    const Step* step = inputs_.next_step;
    if (step == nullptr) {
      run_out_of_steps();
      return;
    }
    if (!may_step() || !note_pods_to_verify(traits_of(step->kind))) {
      return;
    }
    operation_.phase = Stepping;
    operation_.steps_used = inputs_.next_index;
    operation_.step = {.kind = step->kind,
                       .name = step->name(),
                       .began = clock_.now(),
                       .boot_id = node_.boot_id,
                       .is_first = !operation_.is_touched};
    operation_.is_reported = false;
    operation_.back_since.reset();
    operation_.waiting_for.clear();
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
      on_step_failed(fmt::format(
          "the step {} has not finished within its timeout{}", step.name,
          has_never_run(step, node_, inputs_.status) ? ": " + object.what + " has no pod that has started" : ""));
    }
  }

  // A repair that has worked is no longer due, and so never comes here.
  void verify() {
    const std::string why = why_not_verified(operation_, node_, inputs_.status, clock_);
    if (!operation_.awaits_surge()) {
      operation_.waiting_for = is_back(node_, operation_) && !why.empty() ? "it " + why : "";
    }
    if (!operation_.is_repair() && why.empty()) {
      begin_next_step();
    } else if (has_timed_out()) {
      const std::string allowed = format_duration(operation_.return_timeout);
      on_step_failed(operation_.awaits_surge()
                         ? fmt::format("it has no replacement after {}: {}", allowed, operation_.waiting_for)
                         : fmt::format("it {} {} after the step {}, which is its returnTimeout", why, allowed,
                                       operation_.step->name));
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
  // A node can reboot by itself, so a new boot shows a replacement only if one may have been requested. On EC2 the
  // Node names its instance, so it is the same machine, which can be asked to go again.
  const bool is_replaced = step.traits().terminates && status.maybe_requested && node.readiness == Readiness::Ready &&
                           !node.provider_id.starts_with("aws://");
  if (status.was_taken || status.object || ((step.traits().reboots || is_replaced) && has_new_boot(node, step))) {
    step.is_taken = true;
    step.taken_at = now;
    // A boot that came before the request is the old machine's.
    if (step.traits().terminates && status.was_taken && !is_replaced) {
      step.boot_id = node.boot_id;
    }
    if (operation.steps_taken.size() < max_steps_remembered) {
      operation.steps_taken.push_back(step.name);
    }
    operation.steps_used += step.traits().terminates ? 0 : 1;
    operation.is_touched = operation.is_touched || !step.traits().only_marks;
  }
}

}  // namespace lifeboat
