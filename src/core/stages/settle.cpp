#include "core/stages/stages.hpp"

// Keeps the node's slot until the workloads that were moved are Ready again. It must hold up no hook and no Machine,
// and it goes on after the restore, since pods may have nowhere else to go.
namespace lifeboat::stages {
namespace {

Settling with_clock(Settling settling, const StageInputs& inputs, const Progress& progress) {
  if (inputs.resolved.drains() && !settling.workloads.empty() && !settling.has_timed_out) {
    settling.timeout = inputs.resolved.settle_timeout;
    settling.is_followed = settling.is_followed || inputs.node.batch_notice() != nullptr;
    if (settling.timeout == 0s) {
      return {};
    }
  }
  if (inputs.resolved.held == Action::Drain) {
    if (!progress.finished || settling.awaits_reboot) {
      return {.workloads = std::move(settling.workloads),
              .drain_began = settling.drain_began,
              .timeout = settling.timeout,
              .is_followed = settling.is_followed,
              .awaits_reboot = settling.awaits_reboot};
    }
    if (!settling.since && !settling.workloads.empty()) {
      settling.since = progress.finished;
    }
    return settling;
  }
  if (inputs.snapshot.node.progress().finished && settling.restart(inputs.clock.now())) {
    return settling;
  }
  // A Maintenance has to see that it timed out.
  const Operation* operation = inputs.node.maintenance_under_way();
  const bool is_awaited =
      settling.has_timed_out && operation != nullptr && operation->phase == Operation::Phase::Settling;
  return (settling.is_open() && settling.is_followed) || is_awaited ? settling : Settling{};
}

}  // namespace

Settling settle(const StageInputs& inputs, Settling settling, const Progress& progress) {
  settling = with_clock(std::move(settling), inputs, progress);
  // One that nobody follows must not start to be so, merely because the history has its workloads in view.
  return (settling.is_followed && inputs.snapshot.stays_for_settling) || inputs.snapshot.is_awaited
             ? follow_settling(std::move(settling), inputs.snapshot.surroundings.workloads, inputs.clock)
             : settling;
}

}  // namespace lifeboat::stages
