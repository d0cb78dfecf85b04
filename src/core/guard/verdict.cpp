#include "core/guard/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/guard/drainers.hpp"
#include "core/notices/deadline.hpp"

namespace lifeboat {
namespace {

// By then every replica has seen a held eviction on its Node, and the pods that it let through before as stopping.
constexpr Duration time_for_replicas_to_agree = 2s;
// A Job's controller has counted a pod that began to stop so long ago.
constexpr Duration time_for_job_to_count = 5s;
// The drainer's next try has to come before the pod's last safe moment.
constexpr Duration usual_retry_interval = 10s;

constexpr std::size_t longest_why = 240;

struct Bound {
  Time time;
  std::string_view end;
  std::string why;
};

// A drainer that tries only now and then would start a new hold each time, and never get through. So it gets two.
HeldEviction entry_for(const EvictionInputs& inputs, const GuardPolicy& policy, Time now) {
  const HeldEviction* known = inputs.drain != nullptr ? inputs.drain->find_held(inputs.pod.uid) : nullptr;
  if (known == nullptr) {
    return {.pod = inputs.pod.full_name(), .uid = inputs.pod.uid, .since = now, .last_asked = now};
  }
  HeldEviction entry = *known;
  entry.since = std::min(entry.since, now);
  if (!known->is_asked_for(now) && !std::exchange(entry.is_second_attempt, true) &&
      now >= entry.since + policy.max_hold) {
    entry.since = now;
  }
  entry.last_asked = now;
  entry.end.clear();
  return entry;
}

std::optional<Time> soonest_end_of_node(const EvictionInputs& inputs, Time now) {
  Earliest end;
  end.offer(inputs.termination_time);
  const Terms* terms = inputs.node.terms();
  for (const Notice& each : inputs.node.notices) {
    if (each.is_active() && !each.harmless) {
      end.offer(soonest_end_of(each, inputs.node, terms != nullptr ? terms->find_cause(each.name) : nullptr, now));
    }
  }
  return end.get();
}

Bound bound_of(const EvictionInputs& inputs, const HeldEviction& entry, const GuardPolicy& policy, Time started,
               std::optional<Time> soonest_end, Time now) {
  Bound bound{entry.since + policy.max_hold, hold_end::max_hold,
              fmt::format("the guard holds no eviction for more than {}", format_duration(policy.max_hold))};
  if (const auto patience = drainer_of(inputs.node).value_or(Drainer{}).patience) {
    const bool is_asking = inputs.drain != nullptr && now < inputs.drain->last_asked + longest_retry_interval;
    if (const Time end = std::min(is_asking ? inputs.drain->asking_since : now, now) + *patience; end < bound.time) {
      bound = {end, hold_end::drainer_timeout, "its drainer would give up if it were held any longer"};
    }
  }
  const EvictionWindow window{.started = std::min(inputs.node.progress().started.value_or(started), started),
                              .soonest_end = soonest_end};
  if (const auto last = last_unhurried_moment(inputs.pod, window); last && *last - usual_retry_interval < bound.time) {
    bound = {*last - usual_retry_interval, hold_end::deadline, "its node's deadline leaves no more time"};
  }
  return bound;
}

// The last drain's Node, with its count, may be gone. So a pod that is missing or starting counts as a drain's loss.
std::int64_t ready_before_drains(const WorkloadView& view, Time now) {
  return view.wanted().value_or(0) - std::ranges::count_if(view.replicas, [&](const Pod* each) {
           return each->is_living() && !each->ready && each->created + longest_start < now;
         });
}

const HeldEviction* find_standing_hold(const Node& node, const Pod& pod, Time now) {
  const HeldEviction* held = node.external_drain ? node.external_drain->find_held(pod.uid) : nullptr;
  return held != nullptr && held->is_asked_for(now) ? held : nullptr;
}

// The workload's pods that another replica may let through at this moment. Held evictions go in the order in which they
// came. Any other counts all of those, and every pod that it cannot rule out.
std::set<std::string> rivals_of(const EvictionInputs& inputs, RequeueClock& clock) {
  const HeldEviction* own = find_standing_hold(inputs.node, inputs.pod, clock.now());
  const bool is_in_line = own != nullptr && clock.reached_or_requeue(own->since + time_for_replicas_to_agree);
  const bool is_job = inputs.view.owner != nullptr && inputs.view.owner->job;
  const auto is_rival = [&](const Pod& other) {
    if (!other.is_living()) {
      return is_job && !other.finished &&
             !clock.reached_or_requeue(other.deletion->due - other.deletion->grace + time_for_job_to_count);
    }
    const Node* node = inputs.find_node(other.node_name);
    if (node == nullptr || (!other.ready && !is_job)) {
      return false;
    }
    const HeldEviction* held = find_standing_hold(*node, other, clock.now());
    if (other.is_detached() || is_in_line) {
      return other.is_detached() ||
             (held != nullptr && std::tie(held->since, held->pod) < std::tie(own->since, own->pod));
    }
    return held != nullptr || (node == &inputs.node ? other.name < inputs.pod.name : drainer_of(*node).has_value());
  };
  std::set<std::string> rivals;
  for (const Pod* each : inputs.view.replicas) {
    if (each->uid != inputs.pod.uid && is_rival(*each)) {
      rivals.insert(each->uid);
    }
  }
  return rivals;
}

// The plan of a drain that has only this pod to move, while the pods in `going` are being evicted.
PodPlan plan_alone(const EvictionInputs& inputs, const HeldEviction& entry, const EvictionWindow& window,
                   std::set<std::string> going, RequeueClock& clock) {
  const Pod& pod = inputs.pod;
  RemovalHistory history;
  if (!entry.not_replaced.empty()) {
    history.pods[pod.uid].of(Method::Detach) = {
        .answered = clock.now(), .answer = entry.not_replaced, .refused_since = Time{}};
  }
  const auto is_draining = [&](const std::string& name) {
    const Node* node = inputs.find_node(name);
    return node == nullptr || drainer_of(*node).has_value();
  };
  Surroundings surroundings{
      .is_draining = is_draining,
      .has_autoscaler = drainer_of(inputs.node).value_or(Drainer{}).adds_nodes ? true : inputs.has_autoscaler};
  WorkloadHistories counted;
  if (const auto id = workload_id_of(pod)) {
    WorkloadView& view = surroundings.workloads[*id] = inputs.view;
    view.evicting.merge(going);
    view.evicting.erase(pod.uid);
    if (view.owner != nullptr && view.owner->job) {
      view.job_retries_left = view.owner->job->retries_left - std::ssize(view.evicting);
    }
    counted.push_back({.id = *id, .ready_before = ready_before_drains(view, clock.now())});
  }
  const PodSnapshot snapshot{
      .pods = {&pod}, .budgets = {{pod.namespace_name, inputs.budgets}}, .history = &history, .stores_counts = false};
  return plan_pods(inputs.node, snapshot, window, clock, surroundings, counted);
}

// A pod that our own drains leave alone is the other tool's to evict. One whose replacement cannot come need not be
// given back first.
bool lets_go(const PodPlan& plan) {
  return plan.left.empty() ||
         std::ranges::any_of(plan.steps, [](const PodStep& step) { return step.method != Method::Detach; });
}

bool needs_lookup(const PodPlan& plan, const EvictionInputs& inputs) {
  return plan.needs_autoscaler || std::ranges::any_of(plan.workloads, [&](const auto& entry) {
           return inputs.view.refusal.empty() && inputs.view.known < entry.second;
         });
}

void add_reason_to_hold(HeldEviction& entry, const PodPlan& plan) {
  if (!plan.blockers.empty()) {
    entry.reason = plan.blockers.front().reason;
    entry.why = plan.blockers.front().why;
  } else if (!plan.steps.empty()) {
    entry.reason = BlockReason::Replacement;
    entry.why = awaiting_replacement;
  } else {
    entry.reason = BlockReason::Other;
    entry.why = "its workload has yet to be read";
  }
}

std::string why_unprotected(const PodPlan& plan, const HeldEviction& entry) {
  if (!entry.not_replaced.empty()) {
    return entry.not_replaced;
  }
  if (!plan.gave_way.empty()) {
    return plan.gave_way.begin()->second;
  }
  return plan.not_replaced.empty() ? "" : plan.not_replaced.begin()->second;
}

}  // namespace

GuardVerdict judge_eviction(const EvictionInputs& inputs, const GuardPolicy& policy, RequeueClock& clock) {
  const Pod& pod = inputs.pod;
  const Time now = clock.now();
  GuardVerdict verdict{.entry = entry_for(inputs, policy, now)};
  HeldEviction& entry = verdict.entry;
  const auto let_through = [&](std::string_view end, std::string_view why = "") {
    entry.end = end;
    entry.why = excerpt(why, longest_why);
    return verdict;
  };
  if (!pod.is_serving() || inputs.node.readiness != Readiness::Ready) {
    return let_through(hold_end::not_ready);
  }
  const Time started = inputs.drain != nullptr ? std::min(inputs.drain->began(), now) : now;
  const std::optional<Time> soonest_end = soonest_end_of_node(inputs, now);
  const EvictionWindow window{.started = started,
                              .replace_first = policy.replace_first.value_or(true),
                              .is_replace_first_stated = policy.replace_first.value_or(false),
                              .keeps_to_rollouts = soonest_end.value_or(Time::max()) > now + near_deadline,
                              .rollout_timeout = longest_duration,
                              .rules = {.by_selector = inputs.rules}};
  PodPlan plan = plan_alone(inputs, entry, window, {}, clock);
  if (const PodStep* step =
          find_pointer(plan.steps, [](const PodStep& each) { return each.method > Method::Delete; })) {
    verdict.relabel = *step;
  }
  if (!lets_go(plan)) {
    add_reason_to_hold(entry, plan);
  } else if (auto rivals = pod.is_detached() ? std::set<std::string>{} : rivals_of(inputs, clock); !rivals.empty()) {
    plan = plan_alone(inputs, entry, window, std::move(rivals), clock);
    entry.reason = BlockReason::Rollout;
    entry.why = fmt::format("other pods of {} go first, and it cannot spare them all at once", workload_of(pod));
  }
  if (lets_go(plan)) {
    const std::string why = why_unprotected(plan, entry);
    return let_through(why.empty() ? hold_end::protection_met : hold_end::gave_way, why);
  }
  const Bound bound = bound_of(inputs, entry, policy, started, soonest_end, now);
  if (clock.reached_or_requeue(bound.time)) {
    verdict.relabel.reset();
    return let_through(bound.end, bound.why);
  }
  entry.why = excerpt(entry.why, longest_why);
  verdict.held_until = bound.time;
  verdict.needs_lookup = needs_lookup(plan, inputs);
  return verdict;
}

}  // namespace lifeboat
