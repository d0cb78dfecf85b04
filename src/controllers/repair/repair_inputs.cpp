#include "controllers/repair/repair_inputs.hpp"

#include <algorithm>

#include "store/repair_policy.hpp"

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

RepairRound::RepairRound(RepairSnapshot gathered, const providers::Services& services)
    : subject(std::move(gathered)),
      plan(plan_repairs(subject, std::bind_front(&engine::Evacuations::admit, &services.evacuations),
                        services.client.now())) {}

RepairInputs::RepairInputs(const providers::Services& services, providers::Owners& owners, bool enabled,
                           std::function<void()> on_change)
    : services_(services),
      owners_(owners),
      on_change_(std::move(on_change)),
      pauses_(services.evacuations.services().caches.pauses()),
      writing_status_(services.loop, services.log, "update the status of a RepairPolicy"),
      status_queue_(services.loop, 1, std::bind_front(&RepairInputs::write_status, this)) {
  if (!enabled) {
    return;
  }
  policies_.emplace(services.client, services.log,
                    kube::Query{.what = "the RepairPolicies", .path = std::string(store::policies_path)},
                    store::decode_policy);
  const auto wake = [this](const auto* /*changed*/) { on_change_(); };
  subscriptions_ = {policies_->subscribe(wake), pauses_->subscribe(wake), owners.subscribe(wake),
                    services.evacuations.subscribe([this](const Node* changed) {
                      if (changed != nullptr) {
                        on_node_change(*changed, true);
                      }
                    })};
  for (const auto& [name, node] : services.evacuations.nodes().items()) {
    on_node_change(node, false);
  }
}

// A heartbeat of a healthy node ends here.
void RepairInputs::on_node_change(const Node& changed, bool is_new_to_cluster) {
  const Node* node = services_.evacuations.nodes().find(changed.name);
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

RepairSnapshot RepairInputs::gather(bool observes) const {
  RepairSnapshot subject{.outages = services_.outages(), .unreadable = pauses_->hold()};
  if (policies_ && !subject.unreadable) {
    subject.unreadable = hold_if_unreadable(policies_->read_error());
  }
  static const kube::Cache<RepairPolicy>::Items none;
  for (const auto& [name, policy] : policies_ ? policies_->items() : none) {
    if (policy.observes == observes) {
      const auto replacements = replacement_histories_.find(policy.uid);
      subject.policies.emplace_back(policy).replacements =
          replacements == replacement_histories_.end() ? policy.replacements : replacements->second;
    }
  }
  RequeueClock clock(services_.client.now());
  const std::vector<Pause> pauses = pauses_->standing(clock);
  const bool pauses_unread = pauses_->hold().has_value();
  const auto& nodes = services_.evacuations.nodes().items();
  subject.candidates.reserve(nodes.size());
  for (const auto& [name, node] : nodes) {
    const auto known = known_nodes_.find(name);
    subject.candidates.push_back({.node = &node,
                                  .owner = owners_.of(node),
                                  .joined = known != known_nodes_.end() ? known->second.joined : Time{},
                                  .is_paused = pauses_unread || hold_by_pause(pauses, node.labels),
                                  .is_observed = observes});
  }
  if (std::ranges::any_of(subject.policies,
                          [](const RepairPolicy& each) { return each.startup_timeout.has_value(); })) {
    subject.nodeless = owners_.nodeless();
  }
  return subject;
}

std::optional<Time> RepairInputs::next_change() const {
  RequeueClock clock(services_.client.now());
  return pauses_->standing(clock).empty() ? std::nullopt : clock.next();
}

void RepairInputs::publish(const RepairRound& round) {
  std::erase_if(replacement_histories_, [this](const auto& replacements) {
    return std::ranges::none_of(policies_->items(),
                                [&](const auto& each) { return each.second.uid == replacements.first; });
  });
  for (const RepairPolicy& policy : round.subject.policies) {
    if (auto patch = store::status_patch(policy, round.plan, services_.client.now());
        patch && services_.effects.permit_silently()) {
      status_patches_[policy.name] = std::move(*patch);
      status_queue_.add(policy.name);
    }
  }
}

Task<WorkQueue::Pass> RepairInputs::write_status(std::string policy_name) {
  auto patch = status_patches_.extract(policy_name);
  if (!patch) {
    co_return std::nullopt;
  }
  const auto reply = co_await services_.client.call(patch.mapped());
  if (reply) {
    writing_status_.resolve();
    policies_->update_from_response(JsonView(*reply));
  } else if (policies_->find(policy_name) != nullptr) {
    writing_status_.report(reply.error().text());
    status_patches_.insert(std::move(patch));
    co_return fail("{}", reply.error().text());
  }
  co_return std::nullopt;
}

}  // namespace lifeboat::repair
