#include "core/stages/plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/stages/conditions.hpp"
#include "core/stages/marks.hpp"

namespace lifeboat {
namespace {

// How long `Drained` waits for the first look at the volumes, so that a drain with none ends in a single step.
constexpr Duration volume_lookup_patience = 2s;
// Enough to evict, be refused, delete, and give a pod its shortest grace.
constexpr Duration time_to_stop_pods = 10s;

// What the drain still waits for once the pods are gone, or nothing.
std::optional<std::string> last_wait(const Situation& situation, const Window& window, Time pods_gone,
                                     const Policy& policy, Moment& moment) {
  const auto is_over = [&](Time until) { return moment.has_reached(std::min(until, window.end().value_or(until))); };
  const auto& volumes = situation.attached_volumes;
  // Without a kubelet to unmount them, volumes stay attached until the machine is off.
  const bool can_detach = situation.node.readiness != Readiness::Unreachable;
  if (can_detach && (!volumes || !volumes->empty()) && !is_over(pods_gone + policy.volume_detach_timeout)) {
    return volumes ? fmt::format("{} to detach: {}", count_of(volumes->size(), "volume"), excerpt(join(*volumes, ", ")))
                   : "the list of attached volumes";
  }
  if (const Time until = window.started + policy.load_balancer_drain_time; !is_over(until)) {
    return "load balancers to let go of the node, until " + format_whole_seconds(until);
  }
  return std::nullopt;
}

void advance(Plan& plan, const Situation& situation, const Policy& policy, Moment& moment) {
  Progress& progress = plan.progress;
  if (!plan.pods.all_gone) {
    progress.pods_gone.reset();
    progress.finished.reset();
    plan.status = describe_pods_left(plan.pods);
    if (plan.window.deadline && plan.pods.remaining > 0 && moment.has_reached(*plan.window.deadline) &&
        plan.window.started < *plan.window.deadline) {
      progress.deadline_missed = true;
    }
    return;
  }
  if (progress.finished) {
    return;
  }
  const Time pods_gone = progress.pods_gone.value_or(moment.now());
  progress.pods_gone = pods_gone;
  if (const auto wait = last_wait(situation, plan.window, pods_gone, policy, moment)) {
    plan.status = "The pods are gone. Waiting for " + *wait;
  } else {
    progress.finished = moment.now();
  }
}

void drain(Plan& plan, const Situation& situation, const Policy& policy, Moment& moment) {
  plan.window = {.started = plan.progress.started.value_or(moment.now()),
                 .deadline = plan.verdict.deadline,
                 .replace_first = policy.replace_first};
  for (const Notice& cause : plan.verdict.causes) {
    plan.window.grace = std::max(plan.window.grace, cause.pod_grace);
    plan.window.replace_first = plan.window.replace_first || cause.replace_first;
  }
  plan.progress.started = plan.window.started;
  if (situation.power == Power::Off) {
    plan.window.deadline = plan.window.started;  // A budget protects nothing on a machine that is off.
  }
  if (situation.workload) {
    plan.pods = plan_pods(plan.node, *situation.workload, plan.window, policy, moment);
    plan.needs_complete_workload = plan.pods.all_gone && !situation.workload->is_complete;
    if (plan.needs_complete_workload) {
      plan.pods.all_gone = false;
    } else {
      advance(plan, situation, policy, moment);
    }
  }
  const Progress& progress = plan.progress;
  const bool about_to_learn = progress.pods_gone && !progress.finished && !situation.attached_volumes &&
                              !moment.has_reached(*progress.pods_gone + volume_lookup_patience);
  if (!about_to_learn) {
    set_drain_conditions(plan.node, plan.verdict.causes.front(), progress,
                         plan.status.empty() ? std::nullopt : std::optional(plan.status), moment);
  }
  plan.announcements = announce_progress(situation.progress, progress, plan.window, plan.status);
}

DrainState drain_state_of(const Plan& plan, const Situation& situation, const Policy& policy, Moment& moment) {
  using enum DrainState::Stage;
  if (plan.verdict.waiting) {
    return {.stage = Waiting, .rank = *plan.verdict.waiting};
  }
  if (plan.verdict.held == Action::Drain && !plan.progress.finished) {
    const bool had_its_chance =
        plan.drains() && moment.has_reached(situation.draining_since.value_or(moment.now()) + time_to_stop_pods);
    return {.stage = Draining,
            .had_its_chance = had_its_chance,
            .is_out_of_time = had_its_chance && plan.window.deadline && moment.has_reached(*plan.window.deadline),
            .blockers = plan.pods.count_blocked() == 0 ? "" : plan.status};
  }
  // A stored "finished" is not enough: pods may have come since, and a node can write its own record.
  const bool cleared = plan.drains() ? plan.pods.all_gone : policy.cordon_only && plan.verdict.action == Action::Cordon;
  return {.stage = cleared ? Cleared : Idle};
}

}  // namespace

Plan plan(const Situation& situation, const Policy& policy, Time now) {
  Moment moment(now);
  Plan plan{.node = situation.node, .progress = situation.progress};
  plan.verdict = judge_notices(plan.node, policy, situation.admitted, moment);
  const bool in_doubt = is_marked_for_unreadable_notice(plan.node);
  if (in_doubt) {
    plan.verdict.held = Action::Drain;
  }
  if (plan.drains()) {
    drain(plan, situation, policy, moment);
  } else if (plan.verdict.held < Action::Drain) {
    plan.progress = {};
    remove_drain_conditions(plan.node);
  }
  if (!in_doubt || plan.verdict.action >= Action::Cordon) {
    mark(plan.node, plan.verdict, plan.progress, policy, !situation.extra_marks_refused);
    mark_power(plan.node, plan.drains() ? situation.power : Power::Unknown);
    set_terminating_condition(plan.node, moment);
    set_maintenance_condition(plan.node, moment);
  }
  plan.drain_state = drain_state_of(plan, situation, policy, moment);
  plan.look_again = moment.next();
  return plan;
}

Plan plan_report_only(const Node& node, Time now) {
  Moment moment(now);
  Plan plan{.node = node, .progress = node.progress()};
  if (!is_marked_for_unreadable_notice(node)) {
    set_terminating_condition(plan.node, moment);
  }
  plan.look_again = moment.next();
  return plan;
}

}  // namespace lifeboat
