#include "engine/node/evacuator.hpp"

#include "core/notices/deadline.hpp"
#include "core/report/events.hpp"
#include "store/node_patch.hpp"

namespace lifeboat::engine {

namespace {

// In a storm, one plan then takes in many changes, and all plans together leave most of the time to the requests.
Instant::duration rest_after_plan(std::size_t drains) {
  return std::min<Instant::duration>(static_cast<std::int64_t>(drains) * std::chrono::microseconds{500}, 250ms);
}

}  // namespace

Evacuator::Evacuator(const Services& services, std::string node_name, Log log, Mode mode,
                     std::function<void()> on_planned)
    : context_(services, std::move(node_name), std::move(log), mode),
      on_planned_(std::move(on_planned)),
      state_{.admitted = false, .is_restarted = mode.is_starting},
      executor_(services.effects.make_executor(context_)),
      tasks_(services.loop) {
  tasks_.spawn(run());
}

void Evacuator::take(Listing listing) {
  if (pending_.take(std::move(listing))) {
    wake();
  }
}

void Evacuator::mutate(std::string key, NodeMutation mutation) {
  pending_.add(std::move(key), std::move(mutation));
  wake();
}

void Evacuator::admit(std::set<std::string> gang_nodes) {
  gang_nodes_ = std::move(gang_nodes);
  state_.admitted = true;
  pending_.set_hold(std::nullopt);
  // Until the next plan says so itself, the slot must not be given away twice.
  last_.drain_state = {.phase = DrainState::Phase::Draining};
  wake();
}

void Evacuator::hold(Hold hold) {
  pending_.set_hold(std::move(hold));
  wake();
}

Task<> Evacuator::run() {
  Loop& loop = context_.services.loop;
  for (Backoff pauses(250ms, 5s);;) {
    // A failure wakes this loop, whether it was the plan's or one of the node's tasks'.
    const bool has_failed = context_.has_failed;
    std::optional<Instant> limit;
    try {
      if (has_failed) {
        start_over();
      } else {
        limit = step();
      }
      on_planned_();
    } catch (const std::exception& failure) {
      context_.fail(failure);
    }
    if (has_failed) {
      context_.has_failed = false;
      co_await loop.sleep(pauses.next(loop));
    } else {
      const std::size_t drains = context_.services.caches.drains;
      if (drains > few_drains) {
        co_await loop.sleep_until(std::min(loop.now() + rest_after_plan(drains), limit.value_or(Instant::max())));
      }
      co_await context_.sleep_until_woken(limit);
    }
  }
}

// Returns when it is next worth planning, if nothing changes.
std::optional<Instant> Evacuator::step() {
  // Plans are in wall time and sleeps are not, so a long sleep is cut short in case the clock is corrected.
  constexpr Duration longest_sleep = 30s;
  const Services& services = context_.services;
  const Node* stored = services.nodes.find(context_.node_name);
  if (stored == nullptr || pending_.is_for_another(*stored)) {
    executor_->reset();
    countdown_.reset();
    state_.workloads.clear();
  }
  const Time now = services.client.now();
  const auto requeue_time = stored != nullptr ? look_at(*stored, now) : std::nullopt;
  pace_polling(stored);

  std::optional<Instant> limit = executor_->status().next_look;
  for (const auto& due :
       {executor_->drain() ? executor_->drain()->pods_expected_by() : std::nullopt,
        requeue_time ? std::optional<Instant>(services.loop.now() + std::min(*requeue_time - now, longest_sleep))
                     : std::nullopt}) {
    if (due && (!limit || due < limit)) {
      limit = due;
    }
  }
  return limit;
}

// For where the Nodes cannot be watched. A controller has to list them all, so it does that less often.
void Evacuator::pace_polling(const Node* stored) {
  const bool is_busy = stored == nullptr || has_unsaved_work() || (executor_->drain() && !stored->progress().finished);
  const Duration interval = (is_busy ? 1s : 10s) * (context_.services.policy.self.role == Role::Controller ? 5 : 1);
  interest_ = is_busy || stored->record ? context_.services.nodes.poll_every(interval) : nullptr;
}

// Admission waits for every node's state, so this one gets the safest that its Node allows.
void Evacuator::start_over() {
  executor_->reset();
  const Node* stored = context_.services.nodes.find(context_.node_name);
  const bool holds_slot = stored != nullptr && stored->is_being_drained() && !stored->progress().finished;
  last_.drain_state = {.phase = holds_slot ? DrainState::Phase::Draining : DrainState::Phase::Idle,
                       .workloads = last_.drain_state.value_or(DrainState{}).workloads};
  state_.admitted = false;
}

std::optional<Time> Evacuator::look_at(const Node& stored, Time now) {
  const Services& services = context_.services;
  const auto known = std::exchange(last_.unreadable, unreadable_events(stored));
  for (const KubeEvent& each : last_.unreadable) {
    if (std::ranges::count(known, each) == 0) {
      emit_event(each);
    }
  }
  const NodeSnapshot snapshot = gather(stored, now);
  kube::ClusterClock& clock = services.client.clock();
  // A controller's clock serves all nodes, so it does not go by one.
  if (services.policy.self.role != Role::Controller &&
      (clock.note_past(latest_past_time(snapshot.node)) || clock.note_heartbeat(snapshot.node.heartbeat))) {
    wake();  // Nothing is planned by a time that has just been found wrong.
    return std::nullopt;
  }
  const Plan next =
      context_.mode.report_only ? plan_report_only(snapshot.node, now) : plan(snapshot, services.policy, now);
  const bool has_open_hook = std::ranges::any_of(
      next.node.notices, [](const Notice& each) { return each.is_active() && each.hook.is_open(); });
  countdown_ = next.resolved.soonest_end || has_open_hook ? clock.begin_countdown() : nullptr;
  executor_->carry_out(stored, snapshot, next, now);
  remember(stored, next, now);
  return next.requeue_time;
}

NodeSnapshot Evacuator::gather(const Node& stored, Time now) {
  const Services& services = context_.services;
  NodeSnapshot snapshot = pending_.apply_to(stored, now);
  static_cast<EvacuatorState&>(snapshot) = state_;
  snapshot.admitted = state_.admitted || !context_.mode.paced;
  if (!context_.mode.report_only) {
    const NodeOwner* holder = snapshot.holder();
    const bool is_ours = holder == nullptr || holder->evacuator.is(services.policy.self);
    const bool is_expected = state_.expected_holder && holder->evacuator.is(state_.expected_holder->evacuator);
    const Liveness liveness =
        other_.follow(is_ours || is_expected ? nullptr : &holder->evacuator, services.caches, [this] { wake(); });
    snapshot.holder_liveness = is_expected ? Liveness::Alive : liveness;
    snapshot.constraints = constraint_reader_.gather(
        snapshot.node, services.policy.self.role == Role::Controller || (executor_->drain() && is_ours), now);
  }
  std::erase_if(gang_nodes_, [&](const std::string& name) {
    const Node* node = services.nodes.find(name);
    return node == nullptr || node->unschedulable;
  });
  snapshot.uncordoned_gang_nodes = gang_nodes_;
  executor_->describe(snapshot);
  return snapshot;
}

void Evacuator::remember(const Node& stored, const Plan& plan, Time now) {
  last_.settling = std::make_shared<Settling>(plan.settling);
  pending_.remember(stored, plan, last_.settling);
  state_.admitted = state_.admitted && plan.drains();
  // Rewritten terms are stored once and then left, or two processes with other flags would take turns at writing them.
  state_.is_restarted =
      state_.is_restarted && plan.handover == Handover::AlreadyOurs && store::changes_record(stored, plan.node);
  if (!plan.drains()) {
    state_.power = Power::Unknown;
  }
  state_.draining_since =
      plan.drains() && !plan.resolved.is_paused ? state_.draining_since.value_or(now) : std::optional<Time>();
  state_.takeover_timer = plan.takeover_timer;
  state_.stall_timer = plan.stall_timer;
  state_.workloads = plan.drains() && plan.is_ours() ? plan.workloads : WorkloadHistories{};
  last_.blockers = plan.pods.blockers;
  DrainState& drain = last_.drain_state.emplace(plan.drain_state);
  const PlanExecutor::Status status = executor_->status();
  drain.write_error = status.write_error;
  // A drain keeps its slot until its end is stored, since the reply may show a notice that the watch had yet to bring.
  if (drain.phase == DrainState::Phase::Idle && stored.progress().started && !stored.progress().finished &&
      status.is_writing) {
    drain.phase = DrainState::Phase::Draining;
  }
}

}  // namespace lifeboat::engine
