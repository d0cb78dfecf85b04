#include "controllers/repair/repair_controller.hpp"

#include "core/base/find.hpp"
#include "core/report/events.hpp"

namespace lifeboat::repair {
namespace {

// No watch tells when something that is being read turns out to be unreadable, or readable again.
constexpr Duration time_between_looks_while_unread = 1s;

KubeEvent step_event(const RepairDecision& decision) {
  const Ownership& owner = decision.candidate->owner;
  const Step& step = *decision.step_to_take;
  const StepTraits& traits = traits_of(step.kind);
  std::string message =
      fmt::format("{} {}", traits.under_way, owner.can_take(step.kind) ? owner.machine : "the node by a Job");
  if (traits.is_action) {
    message = fmt::format("Taking the step {}, from the template {}", step.action, excerpt(step.source.name));
  }
  const bool has_skipped_reboot =
      std::ranges::any_of(std::views::iota(0UZ, decision.repair->steps_used), [&](std::size_t index) {
        return traits_of(decision.policy->steps[index].kind).reboots &&
               !is_possible(*decision.policy, index, decision.candidate->capabilities());
      });
  return {.reason = fmt::format("Repair{}", traits.name),
          .message = message + (has_skipped_reboot && !traits.is_action ? ", which cannot be rebooted" : "")};
}

}  // namespace

RepairController::RepairController(const providers::Services& services, providers::Owners& owners,
                                   providers::PowerWatch& power, providers::StepRouter& router, bool enabled)
    : services_(services),
      owners_(owners),
      power_(power),
      router_(router),
      inputs_(services, owners, enabled),
      operations_(services, enabled, wake_),
      steps_(services.fleet, router, wake_),
      observer_(services, router, wake_),
      startups_(services, owners, inputs_,
                [this] {
                  RequeueClock clock(services_.client.now());
                  return plan_round(clock);
                }),
      // A round looks at every node, so a burst of changes shares one.
      reconciler_(services.client, "repair", 100ms, std::bind_front(&RepairController::sync, this)) {
  inputs_.subscribe(wake_);
  subscriptions_ = {
      power.subscribe(reconciler_.waker()), router.subscribe(reconciler_.waker()),
      services.fleet.subscribe([this](const Node* changed) {
        if (changed != nullptr && (changed->repair() != nullptr || active_repair_notice(*changed) != nullptr ||
                                   operations_.is_following(changed->name) || observer_.watches(changed->name))) {
          wake_();
        }
      })};
  if (enabled) {
    // From zero, so that the first hold that people are alerted to shows as an increase.
    using enum HoldReason;
    for (const HoldReason reason : {TooManyUnhealthy, ZoneUnhealthy, ReplacementsFailing, NoStepLeft, ControlPlane,
                                    MissingPrerequisite, StepFailing}) {
      services.client.metrics().add(metric::repair_holds, {name_of(reason)}, 0);
    }
  }
}

std::unique_ptr<RepairRound> RepairController::plan_round(RequeueClock& clock) {
  if (!inputs_.has_synced()) {
    return nullptr;
  }
  RepairSnapshot snapshot = inputs_.gather(false, clock);
  std::ranges::for_each(snapshot.policies, [this](const RepairPolicy& each) { router_.follow(each.steps); });
  for (RepairCandidate& candidate : snapshot.candidates) {
    const Node& node = *candidate.node;
    const OperationChange* pending = operations_.pending(node, "");
    candidate.drain_state = services_.fleet.drain_state(node.name);
    candidate.power = power_.of(node);
    candidate.steps = steps_.status_of(node, node.repair(), operations_.responsible_since(node, ""));
    candidate.is_beginning = pending != nullptr && pending->notice && candidate.notice() == nullptr;
    if (const Operation* repair = node.repair()) {
      candidate.is_paused = candidate.is_paused || owners_.facts_of(node).unread;
      // The last leader's termination can have left nothing that would say so.
      candidate.steps.was_taken =
          candidate.steps.was_taken || (repair->step && repair->step->traits().terminates &&
                                        candidate.power == Power::Gone && candidate.owner.provider.empty());
      if (inputs_.is_enabled()) {
        router_.follow(node, *repair);
      }
    }
  }
  // The last leader may have created a Job that it did not live to record.
  return router_.is_awaited() ? nullptr : std::make_unique<RepairRound>(std::move(snapshot), clock);
}

Task<Result<>> RepairController::sync(RequeueClock& clock) {
  operations_.forget_what_is_over();
  auto round = plan_round(clock);
  if (!round) {
    clock.requeue_after(time_between_looks_while_unread);
    co_return {};
  }
  // The last leader's repairs count against the limits, and a standby's watch may not have shown them.
  if ((!round->plan.nodes.empty() || !round->plan.startups.empty()) && !services_.fleet.catch_up().is_fresh()) {
    round.reset();
    co_await services_.fleet.catch_up().reach();
    wake_();
    co_return {};
  }
  std::set<std::string> decided;
  for (const RepairDecision& decision : round->plan.nodes) {
    decided.insert(decision.candidate->node->name);
    controllers::with_node_isolated(services_.loop, *decision.candidate->node, clock,
                                    [&] { carry_out(decision, clock); });
  }
  std::erase_if(reported_, [&](const auto& each) { return !decided.contains(each.first); });
  check_steps(round->plan, steps_, clock);
  // Only now, since the plan points into the watches that this may end.
  for (const RepairDecision& decision : round->plan.nodes) {
    steps_.follow_pods(*decision.candidate->node, decision.notice ? &*decision.repair : nullptr, clock);
  }
  services_.client.metrics().set(
      metric::repairs_out_of_steps,
      static_cast<double>(std::ranges::count_if(round->plan.nodes, &RepairDecision::is_out_of_steps)));
  inputs_.publish(*round);
  startups_.carry_out(round->plan, false);

  RepairSnapshot observed = inputs_.has_observers() ? inputs_.gather(true, clock) : RepairSnapshot{};
  std::ranges::for_each(observed.candidates, [this](RepairCandidate& each) { observer_.describe(each); });
  round = std::make_unique<RepairRound>(std::move(observed), clock);
  inputs_.publish(*round);
  startups_.carry_out(round->plan, true);
  observer_.report(round->plan, clock);
  co_return {};
}

void RepairController::carry_out(const RepairDecision& decision, RequeueClock& clock) {
  const Node& node = *decision.candidate->node;
  // Those that rest on other nodes being busy can end with no change to any Node.
  if (decision.hold &&
      (decision.hold->reason == HoldReason::MissingPrerequisite || decision.hold->reason == HoldReason::ControlPlane)) {
    clock.requeue_after(time_between_looks_while_unread);
  }
  if (steps_.is_calling(node.name)) {
    return;
  }
  if (reported_.try_emplace(node.name).second) {
    owners_.rediscover();
  }
  const bool is_overdue =
      decision.step_to_take != nullptr || controllers::changes_node(decision.change(), node, clock.now());
  if (!operations_.claim(node, node.repair() != nullptr ? *node.repair() : Operation{}, is_overdue, clock)) {
    return;
  }
  OperationChange change = decision.change();
  if (const std::string news = decision.is_out_of_steps() ? describe_out_of_steps(decision) : "";
      !news.empty() && operations_.report_once(node, *change.operation, news)) {
    services_.fleet.emit_event(node, {.reason = "RepairOutOfSteps", .message = news, .warning = true});
  }
  if (operations_.store(node, std::move(change)) && decision.step_to_take != nullptr) {
    steps_.take(request_for_step(decision, *decision.step_to_take),
                [this, name = node.name] { return decide_step(name); });
  }
  report(decision);
}

void RepairController::report(const RepairDecision& decision) {
  const Node& node = *decision.candidate->node;
  const StepStatus& steps = decision.candidate->steps;
  Reported& reported = reported_[node.name];
  const auto reason = decision.hold ? std::optional(decision.hold->reason) : std::nullopt;
  if (std::exchange(reported.error, steps.error) != steps.error && !steps.error.empty()) {
    services_.fleet.emit_event(node, repair_failure_event(steps.error));
  }
  if (std::exchange(reported.hold, reason) != reason && reason) {
    services_.client.metrics().add(metric::repair_holds, {name_of(*reason)});
    services_.fleet.emit_event(node, repair_hold_event(*decision.hold));
  }
  if (steps.object_phase() == StepObjectState::Phase::Failed &&
      std::exchange(reported.failed_object, steps.object->what) != steps.object->what) {
    services_.fleet.emit_event(
        node, {.reason = "RepairFailed", .message = steps.object->what + " has failed", .warning = true});
  }
}

std::optional<engine::StepRunner::Decision> RepairController::decide_step(const std::string& node_name) {
  RequeueClock clock(services_.client.now());
  const auto round = plan_round(clock);
  const RepairDecision* decision =
      round ? find_pointer(round->plan.nodes,
                           [&](const RepairDecision& each) { return each.candidate->node->name == node_name; })
            : nullptr;
  // Another controller may have taken the repair over meanwhile.
  if (decision == nullptr || decision->step_to_take == nullptr || !operations_.is_ours(*decision->repair)) {
    return std::nullopt;
  }
  const RepairCandidate& candidate = *decision->candidate;
  const bool is_control_plane = candidate.node->is_control_plane() || candidate.owner.is_control_plane;
  const ReplacementHistory replacements =
      history_after_replacing(*decision->policy, candidate.joined, decision->repair->began,
                              is_control_plane ? round->plan.control_planes : 0, clock.now());
  const providers::StepRequest request = request_for_step(*decision, *decision->step_to_take);
  return engine::StepRunner::Decision{request, [this, request, replacements, kube_event = step_event(*decision)] {
                                        if (traits_of(request.step.kind).terminates) {
                                          inputs_.note_replacement(request.policy_uid, replacements);
                                        }
                                        services_.fleet.emit_event(request.node, kube_event);
                                        power_.ask_soon(request.node.name);
                                      }};
}

}  // namespace lifeboat::repair
