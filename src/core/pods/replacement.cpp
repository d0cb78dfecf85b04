#include "core/pods/replacement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "core/pods/workload_history.hpp"

namespace lifeboat {
namespace {

using Move = Replacement::Move;

// Proxies and load balancers must have learnt of the new pod before the old one leaves them.
constexpr Seconds time_to_route = 2s;
constexpr Seconds longest_min_ready = 2min;
// A budget's status takes a moment to count a replacement, so a first refusal means nothing.
constexpr Duration refusal_timeout = 5s;

// A drain with a near deadline must not lose its pods' time to a failing read that nobody has asked for.
constexpr Duration longest_read_in_a_hurry = 10s;

std::vector<const Pod*> living_replicas(const Pod& pod, const WorkloadView& view) {
  std::vector<const Pod*> living;
  std::ranges::copy_if(view.replicas, std::back_inserter(living), [&](const Pod* each) {
    return each->uid != pod.uid && each->is_living() && (each->is_detached() || !view.evicting.contains(each->uid));
  });
  return living;
}

// Pods that are detached together share the first one's count, since a later count would include its replacement.
std::int64_t ready_to_keep(const std::vector<const Pod*>& others) {
  const auto detached = std::ranges::find_if(others, &Pod::is_detached);
  return detached != others.end() ? std::max<std::int64_t>((*detached)->detachment->ready_to_keep, 1)
                                  : 1 + std::ranges::count_if(others, &Pod::ready);
}

// Each replacement frees one detached pod, the earliest. So evacuators need not talk to each other.
std::int64_t serving_after(const Pod& pod, const WorkloadView& view, const EvictionWindow& window,
                           RequeueClock& clock) {
  const auto rank = [](const Pod& each) { return std::tie(each.detachment->since, each.uid); };
  const Seconds settling = std::clamp(view.owner->min_ready, time_to_route, longest_min_ready);
  return std::ranges::count_if(living_replicas(pod, view), [&](const Pod* other) {
    if (!other->ready || other->is_detached()) {
      return other->ready && rank(*other) > rank(pod);
    }
    const bool came_back_here = other->node_name == pod.node_name && other->created >= window.started;
    return !came_back_here && clock.reached_or_requeue(other->ready_since.value_or(Time{}) + settling);
  });
}

bool has_starting_replica(const WorkloadView& view, Time since, RequeueClock& clock) {
  return std::ranges::any_of(view.replicas, [&](const Pod* each) {
    return each->is_living() && !each->detachment && each->created + 1s > since &&
           each->unschedulable == Unschedulable::No &&
           !(each->ready && clock.reached_or_requeue(each->ready_since.value_or(each->created) + time_to_route));
  });
}

// A stated wish is worth waiting for a node that may never come. The default is not.
Replacement unless_none_will_come(const ReplacementInputs& inputs, const EvictionWindow& window, RequeueClock& clock) {
  const Pod& pod = inputs.pod;
  const Time since = pod.detachment->since;
  const bool is_stated = inputs.annotated || window.is_replace_first_stated;
  const auto why_not = [&](bool may_get_node) {
    return inputs.has_placeholder ? "" : why_none_will_run(inputs.view, pod.node_name, since, may_get_node, clock);
  };
  std::string why = why_not(is_stated || inputs.may_get_node.value_or(true));
  if (std::ranges::any_of(living_replicas(pod, inputs.view), [&](const Pod* each) {
        // Its creation time is cut to the second, and a pod that was here before would have been detached by now.
        return each->node_name == pod.node_name && each->created + 1s > since && !each->detachment &&
               (each->created >= since || clock.reached_or_requeue(since + time_to_route));
      })) {
    why = "its replacement has come to the same node";
  }
  if (const std::string& failure = inputs.view.owner->failure;
      !failure.empty() && !has_starting_replica(inputs.view, since, clock)) {
    why = "its Deployment cannot make a replacement: " + failure;
  }
  if (!why.empty()) {
    return {.move = Move::Reattach, .why = std::move(why)};
  }
  return {.move = Move::Wait, .depends_on_autoscaler = !is_stated && !inputs.may_get_node && !why_not(false).empty()};
}

Replacement follow_detached(const ReplacementInputs& inputs, const EvictionWindow& window, RequeueClock& clock) {
  const Detachment& detachment = *inputs.pod.detachment;
  const WorkloadView& view = inputs.view;
  const bool is_known = view.known >= WorkloadDetail::Replicas && view.refusal.empty();
  Replacement replacement{.move = Move::Wait};
  if (is_known) {
    const std::int64_t needed =
        std::min(view.owner != nullptr ? view.wanted().value_or(0) : 0, detachment.ready_to_keep);
    if (needed <= 0 || serving_after(inputs.pod, view, window, clock) >= needed) {
      // Its owner would have deleted it, whatever the budget says.
      const bool is_surplus = needed < detachment.ready_to_keep && inputs.refused_since &&
                              clock.reached_or_requeue(*inputs.refused_since + refusal_timeout);
      return is_surplus ? Replacement{.move = Move::Reattach, .why = "its Deployment has shrunk"}
                        : Replacement{.needs = WorkloadDetail::Replicas};
    }
    replacement = unless_none_will_come(inputs, window, clock);
  }
  if (replacement.move == Move::Reattach) {
    return replacement;
  }
  // A process that has just taken over first looks whether the replacement is there.
  const bool has_looked = is_known || !view.refusal.empty() || !view.read_error.empty();
  if (clock.reached_or_requeue(detachment.since + replacement_timeout + (has_looked ? 0s : replacement_timeout))) {
    return {.move = Move::Reattach,
            .why = fmt::format("no replacement was Ready within {}", format_duration(replacement_timeout))};
  }
  replacement.why = awaiting_replacement;
  replacement.needs = WorkloadDetail::Replicas;
  return replacement;
}

Replacement await_detail(WorkloadDetail detail, const ReplacementInputs& inputs, const EvictionWindow& window,
                         RequeueClock& clock) {
  const bool is_hurried =
      window.soonest_end && !window.keeps_to_rollouts && !inputs.annotated && !window.is_replace_first_stated;
  const bool is_failing = !inputs.view.read_error.empty();
  Time limit = window.evictions_from + (is_hurried ? longest_read_in_a_hurry : replacement_timeout);
  // A busy server is still worth half of the pod's time: to give up on it may be an outage.
  if (is_hurried && !is_failing) {
    limit = std::max(limit, end_of_tier_wait(inputs.pod, window).value_or(limit));
  }
  if (clock.reached_or_requeue(limit) && (is_hurried || is_failing)) {
    return {.why = "its Deployment cannot be read", .needs = detail};
  }
  return {.move = Move::Wait, .why = inputs.view.read_error, .needs = detail};
}

std::string obstacle_in_pod(const Pod& pod, const EvictionWindow& window) {
  if (deployment_name_of(pod).empty()) {
    return "it is not a Deployment's pod";
  }
  if (!pod.ready) {
    return "it is not Ready, so it serves nobody";
  }
  return pod.created >= window.started ? "it came to the node during the drain, as its replacement might" : "";
}

// Under --replace-first, a Deployment with a Ready replica on a node that stays needs no help. A first replacement does
// not count as one, or the fate of the other pods would depend on how soon it is Ready.
std::optional<Replacement> unless_all_are_leaving(const ReplacementInputs& inputs, const EvictionWindow& window) {
  Earliest first_detached;
  for (const Pod* each : window.ranks_replacements ? std::span(inputs.view.replicas) : std::span<const Pod* const>()) {
    if (each->is_detached() && each->detachment->since + 1s > window.started) {
      first_detached.offer(each->detachment->since);
    }
  }
  std::string unknown;
  for (const Pod* other : living_replicas(inputs.pod, inputs.view)) {
    if (!other->ready || other->node_name == inputs.pod.node_name ||
        other->created + 1s > first_detached.get().value_or(Time::max())) {
      continue;
    }
    const auto is_draining = inputs.surroundings.is_draining(other->node_name);
    if (!is_draining) {
      unknown = other->node_name;
    } else if (!*is_draining && !other->is_detached()) {
      return Replacement{.needs = WorkloadDetail::Replicas};
    }
  }
  if (unknown.empty()) {
    return std::nullopt;
  }
  return Replacement{.move = Move::Wait, .needs = WorkloadDetail::Replicas, .needs_node = unknown};
}

Replacement with_rank(Replacement replacement, const ReplacementInputs& inputs) {
  const Pod& pod = inputs.pod;
  const std::vector<const Pod*> others = living_replicas(pod, inputs.view);
  const auto has_had_its_turn = [&](const Pod* each) {
    if (each->detachment) {
      return !each->is_detached();
    }
    return each->node_name.empty()
               ? !each->pending || each->unschedulable != Unschedulable::No
               : each->node_name != pod.node_name && !inputs.surroundings.is_draining(each->node_name).value_or(false);
  };
  replacement.awaits_first_replacement = std::ranges::none_of(others, has_had_its_turn);
  replacement.goes_first = replacement.awaits_first_replacement && std::ranges::none_of(others, [&](const Pod* each) {
                             return each->is_detached() || (each->ready && std::tie(each->node_name, each->name) <
                                                                               std::tie(pod.node_name, pod.name));
                           });
  return replacement;
}

}  // namespace

std::string obstacle_to_replacing(const Pod& pod, const WorkloadView& view) {
  if (!view.refusal.empty() || !view.dependency_refusal.empty()) {
    return view.refusal.empty() ? view.dependency_refusal : view.refusal;
  }
  const Workload* deployment = view.owner;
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
    // The claim of an ephemeral volume is named after its pod, and the replacement gets its own.
    if (view.exclusive_claims.contains(claim) && !claim.starts_with(pod.name + "-")) {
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
    Replacement replacement = follow_detached(inputs, window, clock);
    const bool waits = replacement.move == Move::Wait && inputs.view.known >= WorkloadDetail::Replicas;
    return waits ? with_rank(std::move(replacement), inputs) : replacement;
  }
  const bool was_given_up = pod.detachment && pod.detachment->since >= window.started;
  if ((!inputs.annotated && !window.replace_first) || was_given_up) {
    return {};
  }
  if (std::string obstacle = obstacle_in_pod(pod, window); !obstacle.empty()) {
    return {.why = inputs.annotated ? std::move(obstacle) : ""};
  }
  const WorkloadView& view = inputs.view;
  if (view.known == WorkloadDetail::None) {
    return await_detail(WorkloadDetail::Owner, inputs, window, clock);
  }
  if (!inputs.annotated && (view.is_gone || is_too_large_to_lose(view, inputs.surroundings))) {
    return {};
  }
  if (view.refusal.empty() && !view.is_gone) {
    if (view.known < WorkloadDetail::Replicas) {
      return await_detail(WorkloadDetail::Replicas, inputs, window, clock);
    }
    if (auto other = inputs.annotated ? std::nullopt : unless_all_are_leaving(inputs, window)) {
      return std::move(*other);
    }
  }
  if (std::string obstacle = obstacle_to_replacing(pod, view); !obstacle.empty()) {
    return {.why = std::move(obstacle), .needs = view.known};
  }
  if (view.known < WorkloadDetail::Dependencies) {
    return with_rank(await_detail(WorkloadDetail::Dependencies, inputs, window, clock), inputs);
  }
  return with_rank({.move = Move::Detach,
                    .ready_to_keep = ready_to_keep(living_replicas(pod, view)),
                    .needs = WorkloadDetail::Dependencies},
                   inputs);
}

}  // namespace lifeboat
