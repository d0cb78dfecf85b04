// Keeps the node's slot until the workloads that were moved serve again. It runs beside whichever stage waits, since it
// must hold up no hook and no Machine, and goes on after the restore, since pods may have nowhere else to go.

#include "core/stages/stages.hpp"

namespace lifeboat::stages {
namespace {

// Every watcher of Nodes pays for each write.
constexpr Duration time_between_news = 2s;

Settling with_clock(Settling settling, const StageInput& input, const Plan& plan) {
  if (plan.drains() && !settling.workloads.empty() && !settling.has_timed_out) {
    settling.timeout = plan.resolved.settle_timeout;
    if (settling.timeout == 0s) {
      return {};
    }
  }
  if (plan.resolved.held == Action::Drain) {
    if (!plan.progress.finished || settling.awaits_reboot) {
      return {.workloads = std::move(settling.workloads),
              .drain_began = settling.drain_began,
              .timeout = settling.timeout,
              .is_followed = settling.is_followed,
              .awaits_reboot = settling.awaits_reboot};
    }
    settling.since = settling.since || settling.workloads.empty() ? settling.since : plan.progress.finished;
    return settling;
  }
  const bool is_back_just_now = input.snapshot.node.progress().finished.has_value();
  if ((settling.since || settling.awaits_reboot) && settling.is_followed && is_back_just_now) {
    settling.since = input.clock.now();
    settling.has_timed_out = false;
    return settling;
  }
  // A Maintenance has to see that it timed out.
  const Visit* visit = plan.node.visit_under_way();
  const bool is_awaited = settling.has_timed_out && visit != nullptr && visit->phase == Visit::Phase::Settling;
  return (settling.is_open() && settling.is_followed) || is_awaited ? settling : Settling{};
}

Settling worth_storing(const Settling& fresh, const Settling& stored, RequeueClock& clock) {
  const bool is_only_news =
      fresh != stored && fresh.is_open() && stored.is_open() && fresh.since == stored.since && stored.as_of;
  return is_only_news && !clock.reached_or_requeue(*stored.as_of + time_between_news) ? stored : fresh;
}

}  // namespace

StageResult settle(const StageInput& input, Plan& plan) {
  const NodeSnapshot& snapshot = input.snapshot;
  plan.settling = with_clock(std::move(plan.settling), input, plan);
  if (snapshot.counts && snapshot.counts->when == CountPhase::After) {
    plan.settling = follow_settling(std::move(plan.settling), snapshot.counts->replica_counts, input.clock);
  }
  const Boxed<Record>& stored = snapshot.node.record;
  if (!plan.node.record && stored && !plan.settling.workloads.empty()) {
    plan.node.record = Record{.stage = Stage::Settle, .stored = stored->stored};
  }
  if (plan.node.record) {
    plan.node.record->settling = stored ? worth_storing(plan.settling, stored->settling, input.clock) : plan.settling;
  }
  return plan.settling.is_open() ? StageResult::Waiting : StageResult::Done;
}

}  // namespace lifeboat::stages
