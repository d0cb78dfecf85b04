#include "engine/node/evacuator.hpp"

#include <algorithm>
#include <utility>

#include "core/notices/deadline.hpp"
#include "core/report/events.hpp"
#include "engine/node/node_metrics.hpp"
#include "runtime/backoff.hpp"
#include "store/node_patch.hpp"

namespace lifeboat::engine {
namespace {

// Plans are in wall time and sleeps are not, so a long sleep is cut short in case the clock is corrected.
constexpr Duration longest_sleep = 30s;

}  // namespace

Evacuator::Evacuator(const Services& services, std::string node_name, Log log, Mode mode,
                     std::function<void()> on_planned)
    : context_(services, std::move(node_name), std::move(log)),
      mode_(mode),
      on_planned_(on_planned ? std::move(on_planned) : [] {}),
      is_restarted_(mode.is_starting),
      dry_run_log_(context_.log),
      webhooks_(context_),
      writer_(std::in_place, context_),
      tasks_(services.loop) {
  tasks_.spawn(run());
}

void Evacuator::take(Listing listing) {
  if (Listing& known = listings_[listing.source]; known != listing) {
    known = std::move(listing);
    wake();
  }
}

void Evacuator::mutate(std::string key, NodeMutation mutation) {
  if (mutations_.size() < max_notices_per_node || mutations_.contains(key)) {
    mutations_.insert_or_assign(std::move(key), std::move(mutation));
    wake();
  }
}

void Evacuator::admit() {
  admitted_ = true;
  unsaved_hold_.reset();
  // Until the next plan says so itself, the slot must not be given away twice.
  drain_state_ = {.phase = DrainState::Phase::Draining};
  wake();
}

void Evacuator::hold(Hold hold) {
  unsaved_hold_ = std::move(hold);
  wake();
}

void Evacuator::note_power(Power power) {
  if (power_ != power) {
    power_ = power;
    wake();
  }
}

void Evacuator::expect_holder(std::optional<NodeOwner> controller) {
  if (expected_holder_ != controller) {
    expected_holder_ = std::move(controller);
    wake();
  }
}

void Evacuator::set_awaited(bool is_awaited) {
  if (is_awaited_ != is_awaited) {
    is_awaited_ = is_awaited;
    wake();
  }
}

void Evacuator::drop_parts() {
  drain_.reset();
  counter_.reset();
  placeholders_.reset();
  leave_by_.reset();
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
      co_await context_.sleep_until_woken(limit);
    }
  }
}

// Returns when it is next worth planning, if nothing changes.
std::optional<Instant> Evacuator::step() {
  const Services& services = context_.services;
  const Node* stored = services.nodes.find(context_.node_name);
  if (stored == nullptr) {
    drop_parts();
    pace_polling(nullptr);
    countdown_.reset();
    return std::nullopt;
  }
  const Time now = services.client.now();
  const auto requeue_time = look_at(*stored, now);
  pace_polling(stored);
  std::optional<Instant> limit;
  const auto consider = [&](std::optional<Instant> due) { limit = due && (!limit || due < limit) ? due : limit; };
  consider(writer_->next_look());
  consider(drain_ ? drain_->pods_expected_by() : std::nullopt);
  if (requeue_time) {
    consider(services.loop.now() + std::min(*requeue_time - now, longest_sleep));
  }
  return limit;
}

// Where the Nodes cannot be watched. A controller has to list them all, and learns of its own writes from their
// replies.
void Evacuator::pace_polling(const Node* stored) {
  const bool is_busy = stored == nullptr || has_unsaved_work() || (drain_ && !stored->progress().finished);
  const Duration interval = (is_busy ? 1s : 10s) * (mode_.paced ? 5 : 1);
  interest_ = is_busy || stored->record ? context_.services.nodes.poll_every(interval) : nullptr;
}

// Admission waits for every node's state, so this one gets the safest that its Node allows.
void Evacuator::start_over() {
  drop_parts();
  writer_.emplace(context_);
  const Node* stored = context_.services.nodes.find(context_.node_name);
  const bool holds_slot = stored != nullptr && stored->is_being_drained() && !stored->progress().finished;
  drain_state_ = {.phase = holds_slot ? DrainState::Phase::Draining : DrainState::Phase::Idle,
                  .is_settling = drain_state_ && drain_state_->is_settling};
  admitted_ = false;
}

std::optional<Time> Evacuator::look_at(const Node& stored, Time now) {
  const Services& services = context_.services;
  forget_what_is_outdated(stored);
  report_new_unreadable(stored);
  const NodeSnapshot snapshot = gather(stored, now);
  kube::ClusterClock& clock = services.client.clock();
  if (clock.note_past(latest_past_time(snapshot.node)) || clock.note_heartbeat(snapshot.node.heartbeat)) {
    wake();  // Nothing is planned by a time that has just been found wrong.
    return std::nullopt;
  }
  const Plan next = mode_.report_only ? plan_report_only(snapshot.node, now) : plan(snapshot, services.policy, now);
  remember(stored, next, now);
  const bool has_open_hook = std::ranges::any_of(
      next.node.notices, [](const Notice& each) { return each.is_active() && each.hook.is_open(); });
  countdown_ = next.resolved.soonest_end || has_open_hook ? clock.begin_countdown() : nullptr;
  if (next.drains() && !drain_) {
    drain_.emplace(context_);
    services.reporter.drain_began(context_.log, stored, next.resolved.causes.front());
  }
  if (services.effects.permit_silently()) {
    note_handover_state(snapshot, next);
    measure_progress(services.client.metrics(), snapshot.progress, next);
    webhooks_.dispatch(stored, snapshot, next, now);
    act(stored, next);
    keep_slot_until_stored(stored, next);
    count_replicas(next);
    make_room(snapshot, next);
  } else {
    dry_run_log_.narrate(stored, snapshot, next, now);
  }
  if (!next.drains()) {
    drain_.reset();
  }
  return next.requeue_time;
}

void Evacuator::forget_what_is_outdated(const Node& stored) {
  if (unsaved_.node_uid != stored.uid) {
    unsaved_ = {.node_uid = stored.uid};
    drop_parts();
  }
  // A watch that was behind can bring a drain that had begun long before, and its times stand.
  const auto started = stored.progress().started;
  if (unsaved_.progress && started != unsaved_.stored_start && started != unsaved_.progress->started) {
    unsaved_.progress.reset();
    unsaved_.settling.reset();
  }
  unsaved_.stored_start = started;
}

void Evacuator::report_new_unreadable(const Node& stored) {
  const auto known = std::exchange(unreadable_, unreadable_events(stored));
  for (const KubeEvent& kube_event : unreadable_) {
    if (std::ranges::count(known, kube_event) == 0) {
      context_.emit_event(kube_event);
    }
  }
}

void Evacuator::add_what_is_unsaved(Node& node, const Node& stored, Time now) {
  for (const Notice& notice : unsaved_.notices) {
    if (stored.find_notice(notice.name) == nullptr && stored.find_unreadable(notice.name) == nullptr) {
      node.notices.push_back(notice);
    }
  }
  if (standing_mutation_) {
    standing_mutation_(node, now);
  }
  for (const auto& [source, listing] : listings_) {
    apply_listing(node, listing, now);
  }
  for (const auto& [key, mutation] : mutations_) {
    mutation(node, now);
  }
  webhooks_.note_sent(node, now);
  std::erase_if(mutations_, [&](const auto& entry) { return is_stored(entry.second, stored, now); });
}

NodeSnapshot Evacuator::gather(const Node& stored, Time now) {
  const Services& services = context_.services;
  NodeSnapshot snapshot{.node = stored,
                        .progress = unsaved_.progress.value_or(stored.progress()),
                        .extra_marks_refused = writer_->extra_marks_refused(),
                        .admitted = admitted_ || !mode_.paced,
                        .is_restarted = is_restarted_,
                        .hold = unsaved_hold_,
                        .draining_since = draining_since_,
                        .power = power_,
                        .expected_holder = expected_holder_,
                        .takeover_timer = takeover_timer_,
                        .stall_timer = stall_timer_,
                        .is_leave_by_removed = leave_by_ && leave_by_->is_removed()};
  if (unsaved_.settling && !stored.progress().finished) {
    snapshot.settling = *unsaved_.settling;
  } else if (stored.record) {
    snapshot.settling = stored.record->settling;
  }
  if (services.effects.permit_silently()) {
    snapshot.counts = counter_ ? Counts{.when = counting_, .replica_counts = counter_->replica_counts()} : Counts{};
  }
  const NodeOwner* claim = mode_.report_only ? nullptr : stored.claim();
  const EvacuatorId* other =
      claim != nullptr && !claim->evacuator.is(services.policy.self) ? &claim->evacuator : nullptr;
  const bool is_expected = expected_holder_ && (other == nullptr || other->is(expected_holder_->evacuator));
  snapshot.holder_liveness = other_.follow(is_expected ? nullptr : other, services.caches, [this] { wake(); });
  snapshot.holder_liveness = is_expected ? Liveness::Alive : snapshot.holder_liveness;

  add_what_is_unsaved(snapshot.node, stored, now);
  if (!mode_.report_only) {
    const bool is_ours = snapshot.holder() == nullptr || snapshot.holder()->evacuator.is(services.policy.self);
    snapshot.constraints = constraint_reader_.gather(snapshot.node, mode_.paced || (drain_ && is_ours), now);
  }
  if (drain_) {
    drain_->describe(snapshot);
  }
  if (snapshot.workload && placeholders_) {
    placeholders_->describe(*snapshot.workload);
  }
  if (snapshot.workload && !services.effects.permit_silently()) {
    snapshot.workload->is_complete = true;  // There will be no cordon.
  }
  return snapshot;
}

void Evacuator::remember(const Node& stored, const Plan& plan, Time now) {
  unsaved_.notices = plan.node.notices;
  std::erase_if(unsaved_.notices, [&](const Notice& notice) { return stored.find_notice(notice.name) != nullptr; });
  // A drain is over only once the Node says so: a notice that comes before then carries it on.
  const bool is_news = plan.is_ours() && plan.progress.started && plan.progress != stored.progress();
  unsaved_.progress = is_news ? std::optional(plan.progress) : std::nullopt;
  unsaved_.settling = plan.is_ours() && plan.drains() ? std::optional(plan.settling) : std::nullopt;
  // A hold and rewritten terms are stored once and then left, or two processes with other flags would take turns.
  if (!plan.resolved.waiting || std::ranges::count(stored.notices, unsaved_hold_, &Notice::hold) > 0) {
    unsaved_hold_.reset();
  }
  is_restarted_ = is_restarted_ && plan.handover == Handover::AlreadyOurs && store::changes_record(stored, plan.node);
  drain_state_ = plan.drain_state;
  takeover_timer_ = plan.takeover_timer;
  stall_timer_ = plan.stall_timer;
  blockers_ = plan.pods.blockers;
  settling_ = plan.settling;
  has_settled_ = plan.progress.finished && plan.settling.workloads.empty();
  admitted_ = admitted_ && plan.drains();
  power_ = plan.drains() ? power_ : Power::Unknown;
  draining_since_ = plan.drains() && !plan.resolved.is_paused ? draining_since_.value_or(now) : std::optional<Time>();
}

// The reply may show a notice that the watch had yet to bring, and then the drain goes on.
void Evacuator::keep_slot_until_stored(const Node& stored, const Plan& plan) {
  const Progress progress = stored.progress();
  if (plan.drain_state.phase == DrainState::Phase::Idle && progress.started && !progress.finished &&
      writer_->is_busy()) {
    drain_state_ = {.phase = DrainState::Phase::Draining, .is_settling = plan.drain_state.is_settling};
  }
}

void Evacuator::note_handover_state(const NodeSnapshot& snapshot, const Plan& plan) {
  const EvacuatorPolicy& policy = context_.services.policy;
  const NodeOwner* holder = snapshot.holder();
  const bool is_anothers = holder != nullptr && !holder->evacuator.is(policy.self);
  const HandoverState handover_state{.handover = plan.handover,
                                     .other = is_anothers ? std::optional(holder->evacuator) : std::nullopt};
  const bool keeps_node =
      handover_state_ && handover_state_->handover != Handover::StandBy && plan.handover == Handover::AlreadyOurs;
  if (handover_state_ == handover_state || keeps_node) {
    return;
  }
  handover_state_ = handover_state;
  // A command says it in its own output, and an agent that only reports is no evacuator.
  if (handover_state.other && policy.self.role != Role::Command && !mode_.report_only) {
    emit_event(plan.is_ours() ? takeover_event(handover_state.handover, *handover_state.other)
                              : standing_by_event(policy.self, *handover_state.other, "drain"));
  }
}

void Evacuator::count_replicas(const Plan& plan) {
  const Settling& settling = plan.settling;
  const bool follows = is_awaited_ || (settling.is_followed && plan.is_ours() && !mode_.leaves_when_drained);
  if (const CountPhase when = settling.since ? CountPhase::After : CountPhase::Before;
      when != counting_ && !settling.workloads.empty()) {
    counting_ = when;
    counter_.reset();
  }
  const bool counts = settling.since ? settling.is_open() && follows : plan.awaits_counts && plan.is_ours();
  if (counts && !counter_) {
    counter_ = std::make_unique<ReplicaCounter>(context_.services, counting_ == CountPhase::After, [this] { wake(); });
  }
  // The last counts stay until what follows from them is stored.
  if (counter_) {
    counter_->want(counts ? settling : Settling{});
  }
  const Node* stored = context_.services.nodes.find(context_.node_name);
  if (settling.workloads.empty() && (!stored->record || stored->record->settling.workloads.empty())) {
    counter_.reset();
  }
}

void Evacuator::make_room(const NodeSnapshot& snapshot, const Plan& plan) {
  const bool drain_needs_room = plan.drains() && plan.window.make_room && !plan.progress.finished;
  if (!plan.makes_room_ahead && !drain_needs_room) {
    placeholders_.reset();
    return;
  }
  if (!placeholders_) {
    placeholders_ = std::make_unique<Placeholders>(context_);
    wake();
  }
  placeholders_->carry_out(plan, snapshot.workload ? &snapshot.workload->pods : nullptr);
}

void Evacuator::act(const Node& stored, const Plan& plan) {
  if (mode_.report_only) {
    writer_->write_through_status(stored, plan.node);
    return;
  }
  for (const KubeEvent& kube_event : plan.events) {
    context_.emit_event(kube_event);
  }
  if (drain_ && plan.drains()) {
    drain_->carry_out(plan, plan.is_ours() && writer_->lets_evictions_go(stored, plan));
  }
  if (!leave_by_ && (!plan.pods.words.empty() || plan.removes_leave_by)) {
    leave_by_ = std::make_unique<LeaveByAnnotator>(context_);
  }
  if (leave_by_) {
    leave_by_->carry_out(stored, plan);
  }
  // The first eviction needs the pods anyway, and with their number in it the condition need not be written twice.
  Node wanted = plan.node;
  if (drain_ && plan.drains() && drain_->pods_expected_by()) {
    wanted.conditions = stored.conditions;
  }
  writer_->write(stored, wanted, plan.resolved.soonest_end.value_or(Time::max()));
}

}  // namespace lifeboat::engine
