#include "store/formats.hpp"

// The annotations of a repair and of a Maintenance. They hold the same type, and spell a few of its fields differently.
namespace lifeboat::store {

namespace {

void repair_fields(FieldCodec& field, Operation& repair) {
  field("policy", repair.spec_name);
  field("condition", repair.unhealthy.condition);
  field("started", repair.began, {.required = true});
  field("seen", repair.unhealthy.seen);
  field("machine", repair.unhealthy.machine);
  field("healthySince", repair.unhealthy.healthy_since);
  field("braked", repair.unhealthy.is_short_circuited);
  field("graceFrom", repair.unhealthy.grace_from);
  field("withdrawn", repair.unhealthy.is_withdrawn);
  field("stepUntil", repair.until);
  field("controller", repair.controller, {.lenient = true});
}

void maintenance_fields(FieldCodec& field, Operation& operation) {
  field("maintenance", operation.spec_name, {.limit = 256});
  field.inlined("controller", operation.controller, [&](EvacuatorId& controller) {
    bool lacks_lease = !field.is_reading() && !controller.holds_lease;
    field("controller", controller.name);
    field("noLease", lacks_lease);
    controller.holds_lease = !lacks_lease;
  });
  field("began", operation.began);
  field("reason", operation.reason, {.limit = 256});
  field("cordonOnly", operation.only_cordons);
  field("rebootOnly", operation.only_reboots);
  field("force", operation.force);
  field("makeRoom", operation.makes_room);
  field("replaceFirst", operation.replaces_first);
  field("wasCordoned", operation.was_cordoned);
  field("maxUnavailable", operation.max_unavailable);
  field("returnTimeout", operation.return_timeout);
  field("stepsLeft", operation.steps_left, {.limit = max_steps_remembered});
  field("until", operation.until);
  field("cause", operation.cause);
  field("ended", operation.ended);
  field("failure", operation.failure, {.limit = 600});
  field("staysCordoned", operation.stays_cordoned);
  field("skipped", operation.is_skipped);
  field("retry", operation.wants_retry);
  field("surge", operation.surges);
  field("autoScalingGroup", operation.scaling_group, {.limit = 256});
  field("registeredAgain", operation.registered_again);
}

void step_fields(FieldCodec& field, StepAttempt& step, bool is_repair) {
  field("step", step.kind);
  if (!is_repair) {
    field("stepName", step.name, {.limit = 256});
  } else {
    std::string action = step.traits().is_action ? step.name : "";
    field("action", action);
    step.name = action.empty() ? step.traits().name : action;
  }
  field("stepBegan", step.began);
  field("stepTaken", step.is_taken);
  field("stepTakenAt", step.taken_at);
  field("stepIsFirst", step.is_first);
  field("bootID", step.boot_id);
}

}  // namespace

void fields(FieldCodec& field, Operation& operation) {
  using enum Operation::Phase;
  (operation.is_repair() ? repair_fields : maintenance_fields)(field, operation);
  field("phase", operation.phase, {.required = !operation.is_repair()});
  field("stepsUsed", operation.steps_used);
  field("touched", operation.is_touched);
  field("stepsTaken", operation.steps_taken, {.limit = max_steps_remembered});
  field("systemPods", operation.system_pods, {.limit = max_system_pods});
  field("backSince", operation.back_since);
  field("waitingFor", operation.waiting_for, {.limit = 600});
  field("reported", operation.is_reported);
  field.inlined("step", operation.step, [&](StepAttempt& step) { step_fields(field, step, operation.is_repair()); });
  // Releases 0.1 and 0.2 stored no phase for a repair, and a node can write anything.
  if (operation.is_repair() && operation.step && operation.phase < Stepping) {
    operation.phase = Stepping;
  } else if (operation.is_at_steps() && !operation.step) {
    operation.phase = Draining;
  } else if (!operation.is_repair() && operation.phase == Pending) {
    operation.phase = Failed;
  }
}

}  // namespace lifeboat::store
