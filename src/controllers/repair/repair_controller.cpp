#include "controllers/repair/repair_controller.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "core/report/events.hpp"
#include "providers/registry/step_call.hpp"
#include "runtime/supervise.hpp"

namespace lifeboat::repair {
namespace {

// A round looks at every node, so a burst of changes shares one.
constexpr Duration time_between_rounds = 100ms;
constexpr Duration longest_sleep = 30s;
constexpr Duration time_for_call_to_show = 2s;

// Nothing tells when something that is being read turns out to be unreadable.
constexpr Duration time_between_looks_while_uninformed = 1s;

KubeEvent step_event(const RepairDecision& decision) {
  const Ownership& owner = decision.candidate->owner;
  const Step& step = *decision.order;
  const StepTraits& traits = traits_of(step.kind);
  std::string message =
      fmt::format("{} {}", traits.under_way, owner.can_take(step.kind) ? owner.machine : "the node by a Job");
  if (traits.is_action) {
    message = fmt::format("Taking the step {}, from the template {}", step.action, excerpt(step.source.name));
  }
  for (std::size_t index = 0; index < decision.episode->steps_used; ++index) {
    if (traits_of(decision.policy->steps[index].kind).reboots &&
        !is_possible(*decision.policy, index, decision.candidate->means())) {
      message += ", which cannot be rebooted";
      break;
    }
  }
  return {.reason = fmt::format("Repair{}", traits.name), .message = std::move(message)};
}

engine::NodeMutation mutation_for(const RepairDecision& decision, const std::optional<EvacuatorId>& controller) {
  std::optional<Episode> episode = decision.episode;
  if (episode) {
    episode->controller = controller;
  }
  return [episode, notice = decision.notice, why = decision.ending](Node& mutated, Time now) {
    apply_repair_decision(mutated, episode, notice, why, now);
  };
}

}  // namespace

RepairController::RepairController(const providers::Services& services, providers::Owners& owners,
                                   providers::PowerWatch& power, bool enabled)
    : services_(services),
      owners_(owners),
      power_(power),
      leading_since_(services.client.now()),
      woken_(services.loop),
      inputs_(services, owners, enabled, [this] { wake(); }),
      router_(services, owners, [this] { wake(); }),
      checks_(services, router_, [this] { wake(); }),
      observer_(services, router_, [this] { wake(); }),
      startups_(services, owners, inputs_, [this] { return plan_round(); }),
      node_changes_(services.evacuations.subscribe([this](const Node* changed) {
        if (changed != nullptr && (memories_.contains(changed->name) || observer_.watches(changed->name) ||
                                   changed->episode || active_repair_notice(*changed) != nullptr)) {
          wake();
        }
      })),
      power_changes_(power.subscribe([this](const Node*) { wake(); })),
      tasks_(services.loop) {
  if (enabled) {
    // From zero, so that the first hold by a brake that people are alerted to shows as an increase.
    using enum HoldReason;
    for (const HoldReason reason :
         {TooManyUnhealthy, ZoneUnhealthy, ReplacementsFailing, NoStepLeft, ControlPlane, MissingPrerequisite}) {
      services.client.metrics().add(metric::repair_holds, {name_of(reason)}, 0);
    }
  }
  tasks_.spawn(retry_on_exception(services.loop, "repair", [this] { return run(); }));
}

void RepairController::wake() {
  is_woken_ = true;
  woken_.notify();
}

std::unique_ptr<RepairRound> RepairController::plan_round() {
  if (!inputs_.has_synced()) {
    return nullptr;
  }
  RepairSnapshot subject = inputs_.gather(false);
  std::ranges::for_each(subject.candidates, [this](RepairCandidate& each) { describe(each); });
  for (const RepairPolicy& policy : subject.policies) {
    for (const Step& step : policy.steps | std::views::filter([](const Step& each) { return !each.action.empty(); })) {
      router_.follow(step, {});
    }
  }
  // The last leader may have made a Job that it did not live to record.
  return router_.is_awaited() ? nullptr : std::make_unique<RepairRound>(std::move(subject), services_);
}

void RepairController::describe(RepairCandidate& candidate) {
  const Node& node = *candidate.node;
  candidate.drain_state = services_.evacuations.drain_state(node.name);
  candidate.power = power_.of(node);
  candidate.is_paused = candidate.is_paused || (node.episode && owners_.facts_of(node).unread);
  candidate.responsible_since = leading_since_;
  checks_.describe(candidate);
  if (node.episode && node.episode->step) {
    if (node.episode->action.empty() && inputs_.is_enabled()) {
      router_.follow({.kind = *node.episode->step}, candidate.owner);
    }
    candidate.step_object = router_.step_object_of(node);
  }
  if (const auto found = memories_.find(node.name); found != memories_.end() && found->second.node_uid == node.uid) {
    const RepairMemory& memory = found->second;
    candidate.responsible_since = std::max(candidate.responsible_since, memory.taken_over);
    candidate.is_beginning = memory.is_beginning;
    candidate.step_was_taken = node.episode && memory.step_taken && memory.step_taken == node.episode->step_began;
    candidate.failure = memory.failure;
    candidate.unanswered = memory.unanswered;
  }
}

Task<> RepairController::run() {
  Loop& loop = services_.loop;
  for (bool has_caught_up = false;;) {
    is_woken_ = false;
    std::optional<Instant> limit = loop.now() + time_between_looks_while_uninformed;
    auto round = plan_round();
    // The last leader's repairs count against the limits, and a standby's watch may not have shown them.
    if (round && !has_caught_up && (!round->plan.nodes.empty() || !round->plan.startups.empty())) {
      round.reset();
      co_await services_.evacuations.catch_up().reach();
      has_caught_up = true;
      continue;
    }
    if (round) {
      const auto requeue_time = do_round(*round);
      limit = requeue_time ? std::optional(loop.now() + std::min(*requeue_time - services_.client.now(), longest_sleep))
                           : std::nullopt;
      round.reset();
    }
    co_await loop.sleep(time_between_rounds);
    if (!is_woken_) {
      co_await woken_.wait_until(limit);
    }
  }
}

// Returns when to look again.
std::optional<Time> RepairController::do_round(const RepairRound& round) {
  RequeueClock clock(services_.client.now());
  std::set<std::string_view> decided;
  for (const RepairDecision& decision : round.plan.nodes) {
    decided.insert(decision.candidate->node->name);
    if (decision.hold && decision.hold->reason == HoldReason::MissingPrerequisite) {
      clock.reached_or_requeue(clock.now() + time_between_looks_while_uninformed);
    }
    try {
      carry_out(decision, clock);
    } catch (const std::exception& failure) {
      services_.loop.on_task_failure("node/" + decision.candidate->node->name, failure);
      clock.reached_or_requeue(clock.now() + 5s);
    }
  }
  inputs_.publish(round);
  startups_.carry_out(round.plan, false);
  checks_.follow(round.plan, clock);
  std::erase_if(memories_,
                [&](const auto& memory) { return !memory.second.is_taking && !decided.contains(memory.first); });
  observe(clock);
  Earliest requeue_time;
  for (const auto time : {round.plan.requeue_time, clock.next(), inputs_.next_change()}) {
    requeue_time.offer(time);
  }
  return requeue_time.get();
}

void RepairController::observe(RequeueClock& clock) {
  RepairSnapshot subject = inputs_.has_observers() ? inputs_.gather(true) : RepairSnapshot{};
  std::ranges::for_each(subject.candidates, [this](RepairCandidate& each) { observer_.describe(each); });
  const RepairRound round(std::move(subject), services_);
  inputs_.publish(round);
  startups_.carry_out(round.plan, true);
  observer_.report(round.plan, clock);
  clock.reached_or_requeue(round.plan.requeue_time.value_or(clock.now()));
}

void RepairController::carry_out(const RepairDecision& decision, RequeueClock& clock) {
  const Node& node = *decision.candidate->node;
  RepairMemory& memory = memories_[node.name];
  if (memory.is_calling) {
    return;  // Nothing is changed, least of all undone, while the machine may be on its way out.
  }
  if (memory.node_uid != node.uid) {
    memory = {.node_uid = node.uid, .is_taking = memory.is_taking};
    owners_.rediscover();
  }
  const bool is_ours = !is_left_to_another(decision, memory, clock);
  const auto controller_seen = node.episode ? node.episode->controller : std::nullopt;
  // Another controller can store an episode between this decision and our write, which must then leave it alone.
  const engine::NodeMutation mutation = [is_ours, controller_seen, apply = mutation_for(decision, services_.self)](
                                            Node& mutated, Time now) {
    if (is_ours && (!mutated.episode || mutated.episode->controller == controller_seen)) {
      apply(mutated, now);
    }
  };
  const bool is_stored = engine::is_stored(mutation, node, clock.now());
  // One that is no longer needed must still displace the one before it.
  if (memory.is_unsaved || !is_stored) {
    services_.evacuations.mutate(node, std::string(source_name::repair), mutation);
  }
  memory.is_unsaved = !is_stored;
  memory.is_beginning = is_ours && decision.notice && active_repair_notice(node) == nullptr;
  if (!is_ours) {
    return;
  }
  report(decision, memory);
  if (decision.order == nullptr) {
    memory.failure = decision.notice && decision.episode->step && !decision.episode->step_taken ? memory.failure : "";
  } else if (is_stored && !memory.is_taking &&
             services_.effects.permit("take a repair step", {{"node_name", node.name}})) {
    providers::StepProvider* provider = router_.of(*decision.order, decision.candidate->owner);
    assert_that(provider != nullptr, "a step goes to someone who can take it");
    memory.is_taking = true;
    tasks_.spawn(take_step(*provider, request_for_step(decision, *decision.order)));
  }
}

bool RepairController::is_left_to_another(const RepairDecision& decision, RepairMemory& memory, RequeueClock& clock) {
  const Node& node = *decision.candidate->node;
  const auto controller = node.episode ? node.episode->controller : std::nullopt;
  const bool repairs = inputs_.is_enabled();
  const bool is_ours = controller ? controller->is(services_.self) : repairs || services_.owns_unnamed;
  const Liveness liveness = memory.other.follow(controller && !is_ours ? &*controller : nullptr,
                                                services_.evacuations.services().caches, [this] { wake(); });
  if (is_ours) {
    return false;
  }
  const ForeignEpisode episode{.stored = node.episode ? node.episode->stored : "",
                               .controller = liveness,
                               .is_overdue = decision.order != nullptr ||
                                             !engine::is_stored(mutation_for(decision, controller), node, clock.now()),
                               .could_carry_on = repairs};
  if (may_take_over(episode, memory.watch, clock)) {
    memory.taken_over = clock.now();
    return false;
  }
  if (const EvacuatorId other = controller.value_or(EvacuatorId{}); memory.other_reported != other.text()) {
    memory.other_reported = other.text();
    services_.evacuations.emit_event(node, standing_by_event(services_.self, other, "repair"));
  }
  return true;
}

void RepairController::report(const RepairDecision& decision, RepairMemory& memory) {
  const Node& node = *decision.candidate->node;
  const auto reason = decision.hold ? std::optional(decision.hold->reason) : std::nullopt;
  if (reason && reason != memory.hold_reported) {
    services_.client.metrics().add(metric::repair_holds, {name_of(*reason)});
    services_.evacuations.emit_event(node, repair_hold_event(*decision.hold));
  }
  memory.hold_reported = reason;
  if (const auto& step_object = decision.candidate->step_object;
      step_object && step_object->phase == StepObjectState::Phase::Failed &&
      std::exchange(memory.step_object_reported, step_object->what) != step_object->what) {
    services_.evacuations.emit_event(
        node, {.reason = "RepairFailed", .message = step_object->what + " has failed", .warning = true});
  }
}

Task<> RepairController::take_step(providers::StepProvider& provider, providers::StepRequest order) {
  const std::string node_name = order.node.name;
  const Result<> taken =
      co_await providers::call_afresh(services_, order, reconfirm(provider, order), decide_and_call(provider, order));
  RepairMemory& memory = memories_.at(node_name);
  const Node* node = services_.evacuations.nodes().find(node_name);
  if (!taken && node != nullptr) {
    if (std::exchange(memory.failure, taken.error().message) != taken.error().message) {
      services_.evacuations.emit_event(*node, repair_failure_event(memory.failure));
    }
    if (taken.error().may_have_taken_effect) {
      memory.unanswered = services_.client.now();
    }
    // The call may have taken effect all the same, which is given a moment to show.
    const Instant again = services_.loop.now() + memory.pauses.next(services_.loop);
    co_await services_.loop.sleep_until(std::min(again, services_.loop.now() + time_for_call_to_show));
    memory.is_calling = false;
    wake();
    co_await services_.loop.sleep_until(again);
  }
  memory.is_calling = false;
  memory.is_taking = false;
  wake();
}

// A hold is no failure: the plan reads it, and then orders nothing.
Task<Result<>> RepairController::reconfirm(providers::StepProvider& provider, const providers::StepRequest& order) {
  co_await checks_.check(provider, order);
  co_return {};
}

Task<Result<>> RepairController::decide_and_call(providers::StepProvider& provider,
                                                 const providers::StepRequest& checked) {
  const std::string& node_name = checked.node.name;
  auto round = plan_round();
  if (!round) {
    co_return {};
  }
  const auto decision = std::ranges::find(round->plan.nodes, node_name,
                                          [](const RepairDecision& each) { return each.candidate->node->name; });
  if (decision == round->plan.nodes.end() || decision->order == nullptr) {
    co_return {};
  }
  const RepairCandidate& candidate = *decision->candidate;
  const providers::StepRequest order = request_for_step(*decision, *decision->order);
  // Another controller may have taken the repair over meanwhile.
  if (order.node.episode->controller != services_.self || attempt_of(order.node) != attempt_of(checked.node) ||
      router_.of(order.step, candidate.owner) != &provider) {
    co_return {};
  }
  assert_that(candidate.drain_state.allows_termination(), "a step is taken only after the drain");
  const KubeEvent kube_event = step_event(*decision);
  const bool is_control_plane = order.node.is_control_plane() || candidate.owner.is_control_plane;
  const ReplacementHistory replacements =
      history_after_replacing(*decision->policy, candidate.joined, decision->episode->started,
                              is_control_plane ? round->plan.control_planes : 0, services_.client.now());
  round.reset();

  RepairMemory& memory = memories_.at(node_name);
  memory.is_calling = true;
  if (auto called = co_await provider.take_step(order); !called) {
    co_return called;
  }
  memory.step_taken = order.node.episode->step_began;
  if (traits_of(checked.step.kind).terminates) {
    inputs_.note_replacement(order.policy_uid, replacements);
  }
  services_.evacuations.emit_event(order.node, kube_event);
  power_.ask_soon(node_name);
  co_return {};
}

}  // namespace lifeboat::repair
