#include "controllers/guard/external_drains.hpp"

#include "core/guard/drainers.hpp"
#include "engine/pods/replacements.hpp"
#include "store/eviction.hpp"
#include "store/external_drain.hpp"

namespace lifeboat::guard {
namespace {

constexpr Duration time_between_history_writes = 1s;
// No departure is missed by that, and so no outage.
constexpr Duration time_between_looks_at_pods = 250ms;
// The same thread answers the reviews, so a sync gives way to them this often.
constexpr std::chrono::microseconds longest_run{500};

const ExternalDrain* pointer_to(const std::optional<ExternalDrain>& drain) { return drain ? &*drain : nullptr; }

bool differs_only_in_counts(ExternalDrain one, const ExternalDrain& other) {
  one.history.workloads = other.history.workloads;
  one.pods_left = other.pods_left;
  one.stored = other.stored;
  return one == other;
}

std::set<WorkloadId> workloads_in(const ExternalDrain& drain, const DrainObservations& seen) {
  std::set<WorkloadId> ids;
  const auto add = [&](const Pod& pod) {
    if (auto id = workload_id_of(pod)) {
      ids.insert(std::move(*id));
    }
  };
  if (drain.is_evicting()) {
    std::ranges::for_each(seen.pods, [&](const Pod* each) { add(*each); });
    std::ranges::for_each(seen.departures, add, &Departure::pod);
  }
  std::ranges::for_each(drain.history.workloads, [&](const WorkloadHistory& each) { ids.insert(each.id); });
  return ids;
}

}  // namespace

ExternalDrains::ExternalDrains(const engine::Services& services, EvictionGuard& guard,
                               controllers::HistoryWatch* history, Log log)
    : services_(services),
      caches_(guard.caches),
      drains_(guard.drains),
      history_(history),
      log_(std::move(log)),
      subscriptions_{services.nodes.subscribe_to_items(std::bind_front(&ExternalDrains::on_node_change, this)),
                     caches_.pods.changes.subscribe_to_items(std::bind_front(&ExternalDrains::on_pod_change, this)),
                     caches_.lookup_done.subscribe([this](const ClusterCaches*) {
                       std::ranges::for_each(followed_, [this](const auto& entry) { wake(entry.first); });
                     })},
      reconciler_(services.client, "other tools' drains", 50ms, std::bind_front(&ExternalDrains::sync, this)) {
  drains_.leaders_version = [this](const Node& node) {
    RequeueClock clock(services_.client.now());
    return observe(node, clock);
  };
  if (history_ != nullptr) {
    history_->latest_external_drain = drains_.leaders_version;
  }
  for (const auto& [name, node] : services.nodes.items()) {
    // What an earlier leader has followed, it has also told of.
    if (node.external_drain && node.external_drain->history.pods > 0) {
      followed_[name].latest = node.external_drain.copy();
    }
    on_node_change(node);
  }
}

ExternalDrains::~ExternalDrains() {
  drains_.leaders_version = nullptr;
  if (history_ != nullptr) {
    history_->latest_external_drain = nullptr;
  }
}

void ExternalDrains::wake(const std::string& node_name, bool is_for_pods) {
  if (Followed* followed = find_value(followed_, node_name)) {
    followed->due = std::min(followed->due.value_or(Time::max()), is_for_pods ? followed->next_look_at_pods : Time{});
    reconciler_.wake();
  }
}

void ExternalDrains::on_node_change(const Node& changed) {
  if (changed.external_drain) {
    followed_.try_emplace(changed.name);
  }
  wake(changed.name);
}

void ExternalDrains::on_pod_change(const PodIndex::Change& change) {
  wake(change.node_name, true);
  if (const auto* nodes = find_value(of_workload_, change.workload)) {
    std::ranges::for_each(*nodes, [this](const std::string& each) { wake(each, true); });
  }
}

void ExternalDrains::watch(const std::string& node_name, std::set<std::string> workloads) {
  std::set<std::string>& watched = followed_.at(node_name).workloads;
  for (const std::string& each : watched) {
    if (!workloads.contains(each) && of_workload_[each].erase(node_name) > 0 && of_workload_[each].empty()) {
      of_workload_.erase(each);
    }
  }
  watched = std::move(workloads);
  std::ranges::for_each(watched, [&](const std::string& each) { of_workload_[each].insert(node_name); });
}

Task<Result<>> ExternalDrains::sync(RequeueClock& clock) {
  Instant rest_at = services_.loop.now() + longest_run;
  for (auto entry = followed_.begin(); entry != followed_.end();) {
    auto& [name, followed] = *entry;
    const Node* node = services_.nodes.find(name);
    if (node != nullptr && followed.due && *followed.due <= services_.client.now()) {
      RequeueClock own_clock(services_.client.now());
      follow(*node, followed, own_clock);
      followed.due = own_clock.next();
      followed.next_look_at_pods = own_clock.now() + time_between_looks_at_pods;
    }
    clock.requeue_at(followed.due);
    if (node == nullptr || (!node->external_drain && !followed.latest)) {
      if (node == nullptr) {
        report_external_drain(services_.reporter, caches_, log_, {.name = name}, pointer_to(followed.latest), nullptr);
      }
      watch(name, {});
      entry = followed_.erase(entry);
    } else {
      ++entry;
    }
    if (services_.loop.now() >= rest_at) {
      co_await services_.loop.sleep(1ms);
      rest_at = services_.loop.now() + longest_run;
    }
  }
  co_return {};
}

const std::optional<ExternalDrain>& ExternalDrains::observe(const Node& node, RequeueClock& clock) {
  Followed& followed = followed_[node.name];
  const std::optional<ExternalDrain> before = std::exchange(followed.latest, plan(node, followed, clock));
  report_external_drain(services_.reporter, caches_, log_, node, pointer_to(before), pointer_to(followed.latest));
  return followed.latest;
}

std::optional<ExternalDrain> ExternalDrains::plan(const Node& node, const Followed& followed, RequeueClock& clock) {
  std::optional<ExternalDrain> drain = drains_.current(node);
  if (!drain) {
    return drain;
  }

  if (!caches_.why_unusable().empty()) {
    clock.requeue_after(1s);
    return abandon_external_drain(std::move(*drain), clock);
  }
  if (followed.latest && followed.latest->began() == drain->began()) {
    drain->history = followed.latest->history;
    drain->is_busy = followed.latest->is_busy;
  }
  for (HeldEviction& each : drain->held) {
    set_if_empty(each.not_replaced, value_at(followed.not_replaced, each.uid));
  }
  DrainObservations seen{.pods = caches_.pods.on_node(node.name),
                         .departures = caches_.pods.departures_from(node.name)};
  for (const WorkloadId& id : workloads_in(*drain, seen)) {
    seen.surroundings.workloads[id] = caches_.view_of(id);
  }
  return follow_external_drain(std::move(*drain), node, std::move(seen), caches_.policy, clock);
}

void ExternalDrains::follow(const Node& node, Followed& followed, RequeueClock& clock) {
  const std::optional<ExternalDrain>& wanted = observe(node, clock);
  const bool can_wait = wanted && node.external_drain && differs_only_in_counts(*wanted, *node.external_drain);
  if (!can_wait || clock.reached_or_requeue(followed.next_history_write)) {
    if (store::patch_external_drain(node, wanted)) {
      drains_.write_soon(node.name);
      followed.next_history_write = clock.now() + time_between_history_writes;
    }
  }
  std::set<std::string> workloads;
  if (wanted) {
    for (const WorkloadHistory& each : wanted->history.workloads) {
      workloads.insert(each.id.text());
      // No pod changes when a Job's controller gives up.
      if (each.id.is_job() && wanted->is_busy) {
        clock.requeue_after(1s);
      }
    }
    std::ranges::for_each(wanted->held, [this](const HeldEviction& each) { pods_.add(each.pod); });
  }
  std::erase_if(followed.not_replaced, [&](const auto& entry) {
    const HeldEviction* stored = node.external_drain ? node.external_drain->find_held(entry.first) : nullptr;
    return stored == nullptr || !stored->not_replaced.empty();
  });
  watch(node.name, std::move(workloads));
}

// Only for a hold that is stored: that is how the next leader knows to give the pod back.
Task<WorkQueue::Pass> ExternalDrains::change_pod(std::string full_name) {
  const Pod* pod = caches_.why_unusable().empty() ? caches_.pods.find(full_name) : nullptr;
  const Node* node = pod != nullptr && pod->is_living() ? services_.nodes.find(pod->node_name) : nullptr;
  const HeldEviction* held =
      node != nullptr && node->external_drain ? node->external_drain->find_held(pod->uid) : nullptr;
  if (held == nullptr || !followed_.contains(node->name) || followed_.at(node->name).not_replaced.contains(pod->uid)) {
    co_return std::nullopt;
  }
  RequeueClock clock(services_.client.now());
  std::optional<std::string> leave_by;
  if (!held->is_abandoned()) {
    if (!held->end.empty() || !held->is_asked_for(clock.now()) || !drainer_of(*node)) {
      co_return std::nullopt;
    }
    const GuardVerdict verdict = caches_.judge(*pod, *node, &*node->external_drain, clock);
    if (verdict.relabel) {
      co_return co_await relabel(*pod, *verdict.relabel);
    }
    if (!verdict.holds() || verdict.entry.reason != BlockReason::Wait) {
      co_return clock.next() ? WorkQueue::Pass(*clock.next() - clock.now()) : std::nullopt;
    }
    leave_by = format_whole_seconds(verdict.held_until);
  }
  // A drain of ours writes that annotation itself.
  if (node->is_being_drained() || value_at(pod->annotations, drain_annotation::leave_by) == leave_by.value_or("")) {
    co_return std::nullopt;
  }
  const auto reply = co_await services_.client.call(store::patch_leave_by(*pod, leave_by));
  if (reply) {
    caches_.pods.update_from_response(JsonView(*reply));
  }
  co_return failures_.note(kube::ignore_not_found(reply)) ? WorkQueue::Pass() : fail("{}", reply.error().text());
}

Task<WorkQueue::Pass> ExternalDrains::relabel(Pod pod, PodStep step) {
  const auto reply = co_await engine::send_relabel(services_.client, pod, step);
  const bool is_refused = !reply && reply.error().is_refusal();
  if (Followed* followed = find_value(followed_, pod.node_name);
      followed != nullptr && (is_refused || (reply && step.method == Method::Reattach))) {
    followed->not_replaced[pod.uid] =
        excerpt(reply ? step.why : "it cannot be relabelled: " + reply.error().text(), 240);
    wake(pod.node_name);
  }
  if (const Node* node = services_.nodes.find(pod.node_name); reply && node != nullptr) {
    services_.reporter.emit_event(log_.with("node_name", node->name), *node, engine::relabel_event(pod, step));
    caches_.pods.update_from_response(JsonView(*reply));
  }
  co_return reply || is_refused ? WorkQueue::Pass() : fail("{}", reply.error().text());
}

}  // namespace lifeboat::guard
