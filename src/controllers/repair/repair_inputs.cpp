#include "controllers/repair/repair_inputs.hpp"

#include <algorithm>

#include "core/base/find.hpp"
#include "store/custom_resources.hpp"

namespace lifeboat::repair {
namespace {

std::size_t fingerprint_of(const Node& node) {
  std::string text = fmt::format("{} {} {}", node.provider_id, node.unschedulable, node.is_deleted);
  for (const HealthCondition& condition : node.health) {
    text += fmt::format("\n{}={} {}", condition.type, condition.status, condition.reason);
  }
  return std::hash<std::string>()(text) ^ node.labels.hash();
}

}  // namespace

providers::StepRequest request_for_step(const RepairDecision& decision, const Step& step) {
  const RepairPolicy& policy = *decision.policy;
  return {.step = step,
          .node = *decision.candidate->node,
          .pods_remain = decision.candidate->drain_state.phase != DrainState::Phase::Cleared,
          .may_go_unreplaced = policy.terminates_ungrouped,
          .is_check_only = policy.observes,
          .policy = policy.name,
          .policy_uid = policy.uid};
}

void check_steps(const RepairPlan& plan, engine::StepRunner& runner, RequeueClock& clock) {
  std::set<std::string> needed;
  for (const RepairDecision& decision : plan.nodes) {
    if (decision.to_check != nullptr || decision.notice || decision.phase == RepairDecision::Phase::Observed) {
      needed.insert(decision.candidate->node->name);
    }
    if (decision.to_check != nullptr) {
      runner.check({request_for_step(decision, *decision.to_check)}, clock);
    }
  }
  runner.keep_only(needed);
}

RepairInputs::RepairInputs(const providers::Services& services, providers::Owners& owners, bool enabled)
    : services_(services), owners_(owners), pauses_(services.caches.pauses()) {
  if (enabled) {
    policies_.emplace(services.client, services.log,
                      kube::Query{.what = "the RepairPolicies", .path = std::string(store::policies_path)},
                      store::decode_policy);
    statuses_.emplace(services.client, services.effects, services.log, "RepairPolicy", *policies_);
  }
}

void RepairInputs::subscribe(std::function<void()> on_change) {
  on_change_ = std::move(on_change);
  if (!policies_) {
    return;
  }
  const auto wake = [this](const auto* /*changed*/) { on_change_(); };
  subscriptions_ = {policies_->subscribe(wake), pauses_->subscribe(wake), owners_.subscribe(wake),
                    services_.fleet.subscribe([this](const Node* changed) {
                      if (changed != nullptr) {
                        on_node_change(*changed, true);
                      }
                    })};
  for (const auto& [name, node] : services_.nodes.items()) {
    on_node_change(node, false);
  }
}

// A heartbeat of a healthy node ends here.
void RepairInputs::on_node_change(const Node& changed, bool is_new_to_cluster) {
  const Node* node = services_.nodes.find(changed.name);
  if (node == nullptr) {
    known_nodes_.erase(changed.name);
    on_change_();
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
    on_change_();
  }
}

bool RepairInputs::has_synced() const {
  return !policies_ ||
         (policies_->is_ready() && !policies_->is_awaited() && !owners_.is_awaited() && !pauses_->is_awaited());
}

bool RepairInputs::has_observers() const {
  return policies_ && std::ranges::any_of(policies_->items(), [](const auto& each) { return each.second.observes; });
}

RepairSnapshot RepairInputs::gather(bool observes, RequeueClock& clock) const {
  RepairSnapshot snapshot{.outages = services_.outages(),
                          .unreadable = hold_if_unreadable(policies_ ? policies_->read_error() : ""),
                          .cluster = services_.fleet.view(clock)};
  static const kube::Cache<RepairPolicy>::Items none;
  for (const auto& [name, policy] : policies_ ? policies_->items() : none) {
    if (policy.observes == observes) {
      snapshot.policies.emplace_back(policy).replacements =
          value_at(replacement_histories_, policy.uid, policy.replacements);
    }
  }

  const auto& nodes = services_.nodes.items();
  snapshot.candidates.reserve(nodes.size());
  for (const auto& [name, node] : nodes) {
    const auto known = known_nodes_.find(name);
    snapshot.candidates.push_back({.node = &node,
                                   .owner = owners_.of(node),
                                   .joined = known != known_nodes_.end() ? known->second.joined : Time{},
                                   .is_paused = snapshot.cluster.pause_on(node).has_value(),
                                   .is_observed = observes});
  }
  if (std::ranges::any_of(snapshot.policies,
                          [](const RepairPolicy& each) { return each.startup_timeout.has_value(); })) {
    snapshot.nodeless = owners_.nodeless();
  }
  return snapshot;
}

void RepairInputs::publish(const RepairRound& round) {
  std::erase_if(replacement_histories_, [this](const auto& replacements) {
    return std::ranges::none_of(policies_->items(),
                                [&](const auto& each) { return each.second.uid == replacements.first; });
  });
  for (const RepairPolicy& policy : round.snapshot.policies) {
    statuses_->write(policy.name, store::status_patch(policy, round.plan, services_.client.now()));
  }
}

}  // namespace lifeboat::repair
