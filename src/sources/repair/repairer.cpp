#include "sources/repair/repairer.hpp"

#include <algorithm>
#include <utility>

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
  const std::vector<RepairStep>& steps = decision.policy->steps;
  if (decision.order == RepairStep::Reboot) {
    return {.reason = "RepairReboot", .message = "Rebooting " + owner.machine};
  }
  const bool skipped = !owner.can_reboot && std::ranges::count(steps, RepairStep::Reboot) > 0;
  return {.reason = "RepairReplace",
          .message = fmt::format("Replacing {}{}", owner.machine, skipped ? ", which cannot be rebooted" : "")};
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
    for (const std::string_view reason : {"TooManyUnhealthy", "ZoneUnhealthy", "ReplacementsFailing", "NoStepLeft"}) {
      services.client.metrics().add(metric::repair_holds, {reason}, 0);
    }
    policies_.emplace(services.client, services.log,
                      kube::Query{.what = "the RepairPolicies", .path = std::string(store::policies_path)},
                      store::decode_policy);
    policy_changes_ = policies_->subscribe([this](const RepairPolicy*) { wake(); });
  }
  for (const auto& [name, node] : services.evacuations.nodes().items()) {
    on_node_change(node, false);
  }
  tasks_.spawn(run());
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
  if (const std::size_t fingerprint = fingerprint_of(*node);
      std::exchange(known.fingerprint, fingerprint) != fingerprint) {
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
  const engine::Evacuations& evacuations = repairer.services_.evacuations;
  candidates.reserve(evacuations.nodes().items().size());
  for (const auto& [name, node] : evacuations.nodes().items()) {
    RepairCandidate& candidate = candidates.emplace_back(RepairCandidate{.node = &node,
                                                                         .owner = repairer.owners_.of(node),
                                                                         .drain_state = evacuations.drain_state(name),
                                                                         .power = repairer.power_.of(node)});
    if (const auto known = repairer.known_nodes_.find(name); known != repairer.known_nodes_.end()) {
      candidate.joined = known->second.joined;
    }
    if (const auto memory = repairer.memories_.find(name);
        memory != repairer.memories_.end() && memory->second.node_uid == node.uid) {
      candidate.is_beginning = memory->second.is_beginning;
      candidate.step_was_taken =
          node.episode && memory->second.step_taken && memory->second.step_taken == node.episode->step_began;
    }
  }
  plan = plan_repairs(policies, candidates, repairer.leading_since_, repairer.services_.client.now());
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
    if (is_informed()) {
      const Round round(*this);
      std::ranges::for_each(round.plan.nodes, [this](const RepairDecision& decision) { carry_out(decision); });
      std::erase_if(memories_, [&](const auto& memory) {
        return !memory.second.is_calling && std::ranges::none_of(round.plan.nodes, [&](const RepairDecision& decision) {
          return decision.candidate->node->name == memory.first;
        });
      });
      std::erase_if(streaks_, [&](const auto& streak) {
        return std::ranges::count(round.policies, streak.first, &RepairPolicy::uid) == 0;
      });
      const Time now = services_.client.now();
      for (const RepairPolicy& policy : round.policies) {
        if (auto patch = store::status_patch(policy, round.plan, now); patch && !services_.dry_run) {
          status_patches_[policy.name] = std::move(*patch);
          status_queue_.add(policy.name);
        }
      }
      if (round.plan.look_again) {
        limit = loop.now() + std::min(*round.plan.look_again - now, longest_sleep);
      }
    }
    co_await loop.sleep(time_between_rounds);
    if (!is_woken_) {
      co_await woken_.wait_until(limit);
    }
  }
}

void Repairer::carry_out(const RepairDecision& decision) {
  const Node& node = *decision.candidate->node;
  const auto [entry, is_new] = memories_.try_emplace(node.name);
  RepairMemory& memory = entry->second;
  if (memory.is_calling) {
    return;  // Nothing is changed, least of all undone, while the machine may be on its way out.
  }
  if (memory.node_uid != node.uid) {
    memory = {.node_uid = node.uid};
    owners_.look_again();
  }
  const engine::Amendment amendment = [episode = decision.episode, notice = decision.notice, why = decision.ending](
                                          Node& amended, Time now) {
    apply_repair_decision(amended, episode, notice, why, now);
  };
  const bool is_stored = engine::is_stored(amendment, node, services_.client.now());
  // One that is no longer needed must still displace the one before it.
  if (std::exchange(memory.is_unsaved, !is_stored) || !is_stored) {
    services_.evacuations.amend(node, std::string(repair_source), amendment);
  }
  memory.is_beginning = decision.notice && active_repair_notice(node) == nullptr;
  report_hold(decision, memory);
  if (decision.order && is_stored && !services_.dry_run) {
    memory.is_calling = true;
    tasks_.spawn(take_step(node.name));
  }
}

void Repairer::report_hold(const RepairDecision& decision, RepairMemory& memory) {
  const std::string reason = decision.hold ? decision.hold->reason : "";
  if (std::exchange(memory.hold_told, reason) != reason && decision.hold) {
    services_.client.metrics().add(metric::repair_holds, {reason});
    services_.evacuations.announce(*decision.candidate->node,
                                   {.reason = "RepairBlocked",
                                    .message = fmt::format("Repair is held ({}): {}", reason, decision.hold->message),
                                    .warning = true});
  }
}

Task<> Repairer::take_step(std::string node_name) {
  const auto taken = co_await call_provider(node_name);
  RepairMemory& memory = memories_.at(node_name);
  const Node* node = services_.evacuations.nodes().find(node_name);
  if (!taken && node != nullptr) {
    if (std::exchange(memory.failure_told, taken.error().message) != taken.error().message) {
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
  const RepairStep step = *decision->order;
  const Announcement announcement = announce_step(*decision);
  const std::pair streak{decision->policy->uid, streak_after_replacing(*decision->policy, decision->candidate->joined,
                                                                       *decision->episode, services_.client.now())};
  const bool pods_remain = decision->candidate->drain_state.stage != DrainState::Stage::Cleared;
  providers::Provider* provider = owners_.provider(decision->candidate->owner.provider);
  round.reset();
  if (auto called =
          co_await (step == RepairStep::Reboot ? provider->reboot(node) : provider->replace(node, pods_remain));
      !called) {
    co_return called;
  }
  memories_.at(node_name).step_taken = node.episode->step_began;
  if (step == RepairStep::Replace) {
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
