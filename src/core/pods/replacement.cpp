#include "core/pods/replacement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

namespace lifeboat {
namespace {

using Move = Replacement::Move;

// Proxies and load balancers must have learnt of the new pod before the old one leaves them.
constexpr Seconds time_to_route = 2s;
constexpr Seconds longest_min_ready = 2min;
// A budget's status takes a moment to count a replacement, so a first refusal means nothing.
constexpr Duration refusal_timeout = 5s;

std::string replica_set_of(const Pod& pod) {
  if (pod.is_detached()) {
    return pod.detachment->replica_set;
  }
  return pod.owner_kind == "ReplicaSet" && pod.labels.contains(hash_label) ? pod.owner_name : "";
}

// The selectors of two Deployments can overlap, as a canary's often does.
std::vector<const Pod*> living_replicas(const Pod& pod, const DeploymentView& view) {
  std::vector<const Pod*> living;
  for (const Pod* each : view.replicas) {
    const bool related =
        replica_set_key(*each) == replica_set_key(pod) || deployment_name_of(*each) == view.deployment->name;
    if (related && each->uid != pod.uid && !each->deletion && !each->finished) {
      living.push_back(each);
    }
  }
  return living;
}

// Pods that are detached together share the first one's count, since a later count would include its replacement.
std::int64_t ready_to_keep(const std::vector<const Pod*>& others) {
  const auto detached = std::ranges::find_if(others, &Pod::is_detached);
  return detached != others.end() ? std::max<std::int64_t>((*detached)->detachment->ready_to_keep, 1)
                                  : 1 + std::ranges::count_if(others, &Pod::ready);
}

// Each replacement frees one detached pod, the earliest. So evacuators need not talk to each other.
std::int64_t serving_after(const Pod& pod, const DeploymentView& view, const EvictionWindow& window,
                           RequeueClock& clock) {
  const auto rank = [](const Pod& each) { return std::tie(each.detachment->since, each.uid); };
  const Seconds settling = std::clamp(view.deployment->min_ready, time_to_route, longest_min_ready);
  return std::ranges::count_if(living_replicas(pod, view), [&](const Pod* other) {
    if (!other->ready || other->is_detached()) {
      return other->ready && rank(*other) > rank(pod);
    }
    const bool came_back_here = other->node_name == pod.node_name && other->created >= window.started;
    return !came_back_here && clock.reached_or_requeue(other->ready_since.value_or(Time{}) + settling);
  });
}

// The old pod itself can be what keeps the new one out, and waiting then only adds to the outage. A mere lack of room
// is waited for, since an autoscaler may be adding a node.
std::string why_none_will_come(const Pod& pod, const DeploymentView& view) {
  if (!view.deployment->failure.empty()) {
    return "its Deployment cannot make a replacement: " + view.deployment->failure;
  }
  return std::ranges::any_of(living_replicas(pod, view), &Pod::is_repelled)
             ? "anti-affinity leaves no node for its replacement"
             : "";
}

Replacement follow_detached(const ReplacementInputs& inputs, const EvictionWindow& window, RequeueClock& clock) {
  const Detachment& detachment = *inputs.pod.detachment;
  const DeploymentView* view = inputs.view;
  if (view != nullptr && view->unreadable.empty()) {
    const bool lives = view->deployment != nullptr && !view->deployment->is_deleted;
    const std::int64_t needed = std::min(lives ? view->deployment->replicas : 0, detachment.ready_to_keep);
    if (needed <= 0 || serving_after(inputs.pod, *view, window, clock) >= needed) {
      // Its owner would have deleted it, whatever the budget says.
      const bool is_surplus = needed < detachment.ready_to_keep && inputs.refused_since &&
                              clock.reached_or_requeue(*inputs.refused_since + refusal_timeout);
      return is_surplus ? Replacement{.move = Move::Reattach, .why = "its Deployment has shrunk"} : Replacement{};
    }
    if (std::string why = why_none_will_come(inputs.pod, *view); !why.empty()) {
      return {.move = Move::Reattach, .why = std::move(why)};
    }
  }
  if (view != nullptr && clock.reached_or_requeue(detachment.since + replacement_timeout)) {
    return {.move = Move::Reattach,
            .why = fmt::format("no replacement was Ready within {}", format_duration(replacement_timeout))};
  }
  return {.move = Move::Wait, .why = std::string(awaiting_replacement), .needs_deployment = true};
}

std::string obstacle_in_pod(const Pod& pod, const EvictionWindow& window) {
  if (replica_set_key(pod).empty()) {
    return "it is not a Deployment's pod";
  }
  if (!pod.ready) {
    return "it is not Ready, so it serves nobody";
  }
  return pod.created >= window.started ? "it came to the node during the drain, as its replacement might" : "";
}

// Under --replace-first, a Deployment with a Ready replica on a node that stays needs no help.
std::optional<Replacement> unless_all_are_leaving(const ReplacementInputs& inputs) {
  std::string unknown;
  for (const Pod* other : living_replicas(inputs.pod, *inputs.view)) {
    if (!other->ready || other->node_name == inputs.pod.node_name) {
      continue;
    }
    const auto evacuated = inputs.evacuated.find(other->node_name);
    if (evacuated == inputs.evacuated.end()) {
      unknown = other->node_name;
    } else if (!evacuated->second) {
      return Replacement{};
    }
  }
  if (unknown.empty()) {
    return std::nullopt;
  }
  return Replacement{.move = Move::Wait, .needs_node = unknown};
}

}  // namespace

std::string replica_set_key(const Pod& pod) {
  const std::string replica_set = replica_set_of(pod);
  return replica_set.empty() ? "" : pod.namespace_name + "/" + replica_set;
}

std::string deployment_name_of(const Pod& pod) {
  const std::string replica_set = replica_set_of(pod);
  if (replica_set.empty()) {
    return "";
  }
  const std::string suffix =
      "-" + (pod.is_detached() ? pod.detachment->hash : std::string(*pod.labels.find(hash_label)));
  return replica_set.ends_with(suffix) ? replica_set.substr(0, replica_set.size() - suffix.size()) : "";
}

std::string obstacle_to_replacing(const Pod& pod, const DeploymentView& view) {
  if (!view.unreadable.empty()) {
    return view.unreadable;
  }
  const Deployment* deployment = view.deployment;
  if (deployment == nullptr || deployment->is_deleted) {
    return "it is not a Deployment's pod";
  }
  if (deployment->recreates) {
    return "its Deployment's strategy is Recreate, which rules out two copies";
  }
  if (deployment->forbids_surge) {
    return "its Deployment's maxSurge is 0, which rules out a further copy";
  }
  if (!deployment->failure.empty()) {
    return "its Deployment cannot make pods: " + deployment->failure;
  }
  if (pod.has_more_labels) {
    return "it has too many labels to tell which Services select it";
  }
  for (const std::string& claim : pod.claims) {
    if (view.exclusive_claims.contains(claim)) {
      return fmt::format("its claim {} is ReadWriteOnce", claim);
    }
  }
  if (deployment->rolling_out) {
    return "a rollout of its Deployment is in progress";
  }
  for (const Service& service : view.services) {
    const auto has_label = [&](const auto& label) { return pod.labels.find(label.first) == label.second; };
    if (service.selector.contains(hash_label) && std::ranges::all_of(service.selector, has_label)) {
      return fmt::format("Service {} selects on {}", service.name, hash_label);
    }
  }
  const bool on_hash = std::ranges::count(deployment->selector, hash_label, &Requirement::key) > 0;
  return on_hash ? fmt::format("its Deployment selects on {}", hash_label) : "";
}

Replacement judge_replacement(const ReplacementInputs& inputs, const EvictionWindow& window, RequeueClock& clock) {
  const Pod& pod = inputs.pod;
  if (pod.is_detached()) {
    return follow_detached(inputs, window, clock);
  }
  const bool was_given_up = pod.detachment && pod.detachment->since >= window.started;
  if ((!inputs.annotated && !window.replace_first) || was_given_up) {
    return {};
  }
  if (std::string obstacle = obstacle_in_pod(pod, window); !obstacle.empty()) {
    return {.why = inputs.annotated ? std::move(obstacle) : ""};
  }
  if (inputs.view == nullptr) {
    return {.move = Move::Wait, .needs_deployment = true};
  }
  const DeploymentView& view = *inputs.view;
  if (!inputs.annotated && view.unreadable.empty()) {
    if (auto other = view.deployment == nullptr ? Replacement{} : unless_all_are_leaving(inputs)) {
      return std::move(*other);
    }
  }
  if (std::string obstacle = obstacle_to_replacing(pod, view); !obstacle.empty()) {
    return {.why = std::move(obstacle)};
  }
  return {.move = Move::Detach, .ready_to_keep = ready_to_keep(living_replicas(pod, view))};
}

}  // namespace lifeboat
