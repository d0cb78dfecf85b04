#include "sources/repair/repairer.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/base/assert.hpp"
#include "core/report/announcements.hpp"
#include "runtime/supervise.hpp"
#include "store/repair_policy.hpp"

namespace lifeboat::repair {
namespace {

// A round looks at every node, so a burst of changes shares one.
constexpr Duration time_between_rounds = 100ms;
constexpr Duration longest_sleep = 30s;

std::size_t fingerprint_of(const Node& node) {
  std::string text = node.provider_id;
  for (const HealthCondition& condition : node.health) {
    text += fmt::format("\n{}={}", condition.type, condition.status);
  }
  return std::hash<std::string>()(text) ^ node.labels.hash();
}

Announcement announce_step(const RepairDecision& decision) {
  const Ownership& owner = decision.candidate->owner;
  const StepTraits& step = traits_of(*decision.order);
  std::string message = fmt::format("{} {}", step.under_way, owner.machine);
  for (const RepairStep earlier : decision.policy->steps | std::views::take(decision.episode->steps_used)) {
    if (!owner.can_take(earlier)) {
      message += fmt::format(fmt::runtime(std::string(", ").append(traits_of(earlier).impossible)), "which");
    }
  }
  return {.reason = fmt::format("Repair{}", step.name), .message = std::move(message)};
}

engine::Amendment amendment_for(const RepairDecision& decision, const std::optional<EvacuatorId>& controller) {
  std::optional<Episode> episode = decision.episode;
  if (episode) {
    episode->controller = controller;
  }
  return [episode, notice = decision.notice, why = decision.ending](Node& amended, Time now) {
    apply_repair_decision(amended, episode, notice, why, now);
  };
}

}  // namespace

Repairer::Repairer(const providers::Services& services, providers::Owners& owners, providers::PowerWatch& power,
                   bool enabled)
    : services_(services),
      owners_(owners),
      power_(power),
      leading_since_(services.client.now()),
      writing_status_(services.loop, services.log, "update the status of a RepairPolicy"),
      woken_(services.loop),
      status_queue_(services.loop, 1, std::bind_front(&Repairer::write_status, this)),
      node_changes_(services.evacuations.subscribe([this](const Node* changed) {
        if (changed != nullptr) {
          on_node_change(*changed, true);
        }
      })),
      power_changes_(power.subscribe([this](const Node*) { wake(); })),
      machine_changes_(owners.subscribe([this](const providers::Machine*) { wake(); })),
      tasks_(services.loop) {
  if (enabled) {
    // From zero, so that the first hold by a brake that people are alerted to shows as an increase.
    using enum HoldReason;
    for (const HoldReason reason : {TooManyUnhealthy, ZoneUnhealthy, ReplacementsFailing, NoStepLeft}) {
      services.client.metrics().add(metric::repair_holds, {name_of(reason)}, 0);
    }
    policies_.emplace(services.client, services.log,
                      kube::Query{.what = "the RepairPolicies", .path = std::string(store::policies_path)},
                      store::decode_policy);
    policy_changes_ = policies_->subscribe([this](const RepairPolicy*) { wake(); });
  }
  for (const auto& [name, node] : services.evacuations.nodes().items()) {
    on_node_change(node, false);
  }
  tasks_.spawn(retry_on_exception(services.loop, "repair", [this] { return run(); }));
}

// A heartbeat of a healthy node ends here.
void Repairer::on_node_change(const Node& changed, bool is_new_to_cluster) {
  const Node* node = services_.evacuations.nodes().find(changed.name);
  if (memories_.contains(changed.name) || changed.episode || active_repair_notice(changed) != nullptr) {
    wake();
  }
  if (!policies_) {
    return;
  }
  if (node == nullptr) {
    known_nodes_.erase(changed.name);
    wake();
    return;
  }
  KnownNode& known = known_nodes_[node->name];
  if (known.uid != node->uid) {
    // creationTimestamp is cut to the second, too coarse to tell a replacement from a node that was just there.
    const Time seen = is_new_to_cluster ? services_.client.now() : node->created;
    known = {.uid = node->uid, .joined = std::clamp<Time>(seen, node->created, node->created + 1s)};
  }
  if (const std::size_t fingerprint = fingerprint_of(*node); known.fingerprint != fingerprint) {
    known.fingerprint = fingerprint;
    wake();
  }
}

void Repairer::wake() {
  is_woken_ = true;
  woken_.notify();
}

bool Repairer::is_informed() const { return !policies_ || (policies_->is_ready() && owners_.is_settled()); }

Repairer::Round::Round(Repairer& repairer) {
  if (repairer.policies_) {
    for (const auto& [name, policy] : repairer.policies_->items()) {
      const auto streak = repairer.streaks_.find(policy.uid);
      policies.push_back(policy);
      policies.back().streak = streak == repairer.streaks_.end() ? policy.streak : streak->second;
    }
  }
  engine::Evacuations& evacuations = repairer.services_.evacuations;
  candidates.reserve(evacuations.nodes().items().size());
  for (const auto& [name, node] : evacuations.nodes().items()) {
    RepairCandidate& candidate = candidates.emplace_back(RepairCandidate{.node = &node,
                                                                         .owner = repairer.owners_.of(node),
                                                                         .drain_state = evacuations.drain_state(name),
                                                                         .power = repairer.power_.of(node),
                                                                         .responsible_since = repairer.leading_since_});
    if (const auto known = repairer.known_nodes_.find(name); known != repairer.known_nodes_.end()) {
      candidate.joined = known->second.joined;
    }
    if (const auto memory = repairer.memories_.find(name);
        memory != repairer.memories_.end() && memory->second.node_uid == node.uid) {
      candidate.responsible_since = std::max(candidate.responsible_since, memory->second.taken_over);
      candidate.is_beginning = memory->second.is_beginning;
      candidate.step_was_taken =
          node.episode && memory->second.step_taken && memory->second.step_taken == node.episode->step_began;
    }
  }
  plan = plan_repairs(policies, candidates, std::bind_front(&engine::Evacuations::admit, &evacuations),
                      repairer.services_.client.now());
}

Task<> Repairer::run() {
  Loop& loop = services_.loop;
  for (bool has_caught_up = false;;) {
    is_woken_ = false;
    std::optional<Instant> limit;
    // The last leader's repairs count against the limits, and a standby's watch may not have shown them.
    if (!has_caught_up && is_informed() && !Round(*this).plan.nodes.empty()) {
      co_await services_.evacuations.catch_up().reach();
      has_caught_up = true;
    }
    if (const auto look_again = is_informed() ? do_round() : std::nullopt) {
      limit = loop.now() + std::min(*look_again - services_.client.now(), longest_sleep);
    }
    co_await loop.sleep(time_between_rounds);
    if (!is_woken_) {
      co_await woken_.wait_until(limit);
    }
  }
}

// Returns when to look again.
std::optional<Time> Repairer::do_round() {
  const Round round(*this);
  Moment moment(services_.client.now());
  for (const RepairDecision& decision : round.plan.nodes) {
    try {
      carry_out(decision, moment);
    } catch (const std::exception& failure) {
      services_.loop.on_task_failure("node/" + decision.candidate->node->name, failure);
      moment.has_reached(moment.now() + 5s);
    }
  }
  std::erase_if(memories_, [&](const auto& memory) {
    return !memory.second.is_calling && std::ranges::none_of(round.plan.nodes, [&](const RepairDecision& decision) {
      return decision.candidate->node->name == memory.first;
    });
  });
  std::erase_if(streaks_, [&](const auto& streak) {
    return std::ranges::count(round.policies, streak.first, &RepairPolicy::uid) == 0;
  });
  for (const RepairPolicy& policy : round.policies) {
    if (auto patch = store::status_patch(policy, round.plan, moment.now());
        patch && services_.effects.permit_silently()) {
      status_patches_[policy.name] = std::move(*patch);
      status_queue_.add(policy.name);
    }
  }
  Earliest look_again;
  look_again.offer(round.plan.look_again);
  look_again.offer(moment.next());
  return look_again.get();
}

void Repairer::carry_out(const RepairDecision& decision, Moment& moment) {
  const Node& node = *decision.candidate->node;
  RepairMemory& memory = memories_[node.name];
  if (memory.is_calling) {
    return;  // Nothing is changed, least of all undone, while the machine may be on its way out.
  }
  if (memory.node_uid != node.uid) {
    memory = {.node_uid = node.uid};
    owners_.look_again();
  }
  const bool is_ours = !is_left_to_another(decision, memory, moment);
  const auto controller_seen = node.episode ? node.episode->controller : std::nullopt;
  // Another controller can store an episode between this decision and our write, which must then leave it alone.
  const engine::Amendment amendment = [is_ours, controller_seen, apply = amendment_for(decision, services_.self)](
                                          Node& amended, Time now) {
    if (is_ours && (!amended.episode || amended.episode->controller == controller_seen)) {
      apply(amended, now);
    }
  };
  const bool is_stored = engine::is_stored(amendment, node, moment.now());
  // One that is no longer needed must still displace the one before it.
  if (memory.is_unsaved || !is_stored) {
    services_.evacuations.amend(node, std::string(source_name::repair), amendment);
  }
  memory.is_unsaved = !is_stored;
  memory.is_beginning = is_ours && decision.notice && active_repair_notice(node) == nullptr;
  if (!is_ours) {
    return;
  }
  report_hold(decision, memory);
  if (decision.order && is_stored && services_.effects.permit("take a repair step", {{"node_name", node.name}})) {
    memory.is_calling = true;
    tasks_.spawn(take_step(node.name));
  }
}

bool Repairer::is_left_to_another(const RepairDecision& decision, RepairMemory& memory, Moment& moment) {
  const Node& node = *decision.candidate->node;
  const auto controller = node.episode ? node.episode->controller : std::nullopt;
  const bool repairs = policies_.has_value();
  const bool is_ours = controller ? controller->is(services_.self) : repairs || services_.owns_unnamed;
  const Liveness liveness = memory.other.follow(controller && !is_ours ? &*controller : nullptr,
                                                services_.evacuations.services().caches, [this] { wake(); });
  if (is_ours) {
    return false;
  }
  const ForeignEpisode episode{
      .stored = node.episode ? node.episode->stored : "",
      .controller = liveness,
      .is_overdue = decision.order || !engine::is_stored(amendment_for(decision, controller), node, moment.now()),
      .could_carry_on = repairs};
  if (may_take_over(episode, memory.watch, moment)) {
    memory.taken_over = moment.now();
    return false;
  }
  if (const EvacuatorId other = controller.value_or(EvacuatorId{}); memory.other_told != other.text()) {
    memory.other_told = other.text();
    services_.evacuations.announce(node, announce_standing_by(services_.self, other, "repair"));
  }
  return true;
}

void Repairer::report_hold(const RepairDecision& decision, RepairMemory& memory) {
  const auto reason = decision.hold ? std::optional(decision.hold->reason) : std::nullopt;
  if (reason && reason != memory.hold_told) {
    services_.client.metrics().add(metric::repair_holds, {name_of(*reason)});
    services_.evacuations.announce(*decision.candidate->node, announce_repair_hold(*decision.hold));
  }
  memory.hold_told = reason;
}

Task<> Repairer::take_step(std::string node_name) {
  Result<> taken;
  try {
    taken = co_await call_provider(node_name);
  } catch (const std::exception& failure) {
    services_.loop.on_task_failure("node/" + node_name, failure);
    taken = fail("{}", failure.what());
  }
  RepairMemory& memory = memories_.at(node_name);
  const Node* node = services_.evacuations.nodes().find(node_name);
  if (!taken && node != nullptr) {
    if (memory.failure_told != taken.error().message) {
      memory.failure_told = taken.error().message;
      services_.evacuations.announce(
          *node, {.reason = "RepairFailed",
                  .message = "A repair step failed, and will be tried again: " + taken.error().message,
                  .warning = true});
    }
    co_await services_.loop.sleep(memory.pauses.next(services_.loop));
  }
  memory.is_calling = false;
  wake();
}

// The node is read and everything decided once more, with no wait between that and the call.
Task<Result<>> Repairer::call_provider(std::string node_name) {
  if (const auto fresh = co_await services_.evacuations.refresh(node_name); !fresh || !is_informed()) {
    co_return fresh;
  }
  std::optional<Round> round(std::in_place, *this);
  const auto decision = std::ranges::find(round->plan.nodes, node_name,
                                          [](const RepairDecision& each) { return each.candidate->node->name; });
  if (decision == round->plan.nodes.end() || !decision->order) {
    co_return {};
  }
  const Node node = *decision->candidate->node;
  if (node.episode->controller != services_.self) {
    co_return {};  // Another controller has taken the repair over meanwhile.
  }
  const RepairStep step = *decision->order;
  const Announcement announcement = announce_step(*decision);
  const std::pair streak{decision->policy->uid, streak_after_replacing(*decision->policy, decision->candidate->joined,
                                                                       *decision->episode, services_.client.now())};
  const bool pods_remain = decision->candidate->drain_state.phase != DrainState::Phase::Cleared;
  providers::Provider* provider = owners_.provider(decision->candidate->owner.provider);
  assert_that(provider != nullptr && decision->candidate->owner.can_take(step),
              "a step goes to an owner that can take it");
  assert_that(decision->candidate->drain_state.lets_machine_go(), "a step is taken only after the drain");
  round.reset();
  if (auto called = co_await provider->take_step(step, node, pods_remain); !called) {
    co_return called;
  }
  memories_.at(node_name).step_taken = node.episode->step_began;
  if (traits_of(step).ends_machine) {
    streaks_.insert_or_assign(streak.first, streak.second);
  }
  services_.evacuations.announce(node, announcement);
  power_.ask_soon(node_name);
  co_return {};
}

Task<WorkQueue::Pass> Repairer::write_status(std::string policy_name) {
  auto patch = status_patches_.extract(policy_name);
  if (!patch) {
    co_return std::nullopt;
  }
  const auto reply = co_await services_.client.call(patch.mapped());
  if (reply) {
    writing_status_.resolve();
    policies_->absorb(JsonView(*reply));
  } else if (policies_->find(policy_name) != nullptr) {
    writing_status_.report(reply.error().text());
    status_patches_.insert(std::move(patch));
    co_return fail("{}", reply.error().text());
  }
  co_return std::nullopt;
}

}  // namespace lifeboat::repair
