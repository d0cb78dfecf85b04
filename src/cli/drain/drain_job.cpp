#include "cli/drain/drain_job.hpp"

#include "cli/status/status_view.hpp"
#include "core/notices/deadline.hpp"
#include "core/notices/manual.hpp"
#include "core/report/events.hpp"
#include "core/report/summary.hpp"
#include "core/stages/conditions.hpp"
#include "engine/pods/sweeps.hpp"
#include "store/node_patch.hpp"

namespace lifeboat::cli {

DrainJob::DrainJob(Context& context, const engine::Services& services, DrainView& view, const Node& node,
                   bool is_of_pool)
    : context_(context), services_(services), view_(view), name_(node.name), uid_(node.uid), is_of_pool_(is_of_pool) {
  if (!is_of_pool) {
    pods_.emplace(context.client, context.log, store::pods_on(name_), store::decode_pod);
  }
}

std::optional<std::vector<const Pod*>> DrainJob::pods_of(const engine::Evacuator* evacuator) const {
  if (pods_) {
    return pods_->is_ready() ? std::optional(pods_->pointers()) : std::nullopt;
  }
  const engine::NodePods* pods = evacuator != nullptr ? evacuator->pods() : nullptr;
  return pods != nullptr && pods->is_ready() ? std::optional(pods->all()) : std::nullopt;
}

bool DrainJob::show_pods(const Node& node) {
  if (const auto pods = pods_of(nullptr)) {
    view_.note(snapshot_of(node, *pods));
  }
  return pods_->state() != kube::CacheState::Loading;
}

void DrainJob::report_start(const Node& node, const LeaderSearch& leader) {
  started_at_ = services_.loop.now();
  const Time now = context_.client.now();
  const auto controller = leader.value_or(std::nullopt);
  const bool is_controllers =
      controller && (node.claim() == nullptr || node.claim()->evacuator.is(controller->evacuator));
  const auto own = stated_deadline(*find_drain_request(node), node);
  Earliest due;
  due.offer(own);
  due.offer(time_of(summarize(node, now).deadline));
  const bool is_earlier = due.get() && (!context_.settings.deadline || due.get() != own);
  view_.say(name_,
            fmt::format(": draining{}, {}{}", is_controllers ? " through controller " + controller->pod_name : "",
                        due.get() ? "deadline " + countdown(due.get(), now).text : "with no deadline",
                        is_earlier ? ", from an earlier notice" : ""));
}

Task<Result<bool>> DrainJob::follow_deleted(const engine::Fleet& fleet) {
  if (!std::exchange(is_deleted_, true)) {
    view_.note({.node = name_, .phase = "Deleted"});
    view_.say(name_, " has been deleted", Style::Green);
    if (context_.policy.rules.make_room) {
      co_await engine::remove_placeholders(context_.client, context_.effects, {name_});
    }
  }
  const Settling* settling = is_of_pool_ ? fleet.admitter().settling().find(name_) : nullptr;
  co_return await_settling({.node = name_, .phase = "Deleted"}, settling != nullptr ? *settling : Settling{});
}

Task<Result<bool>> DrainJob::advance(const engine::Fleet& fleet, LeaderSearch leader) {
  const Node* node = services_.nodes.find(name_);
  if (node == nullptr || node->uid != uid_) {
    co_return co_await follow_deleted(fleet);
  }
  const engine::Evacuator* evacuator = fleet.find(name_);
  if (pods_ ? pods_->state() == kube::CacheState::Forbidden
            : evacuator != nullptr && evacuator->pods() != nullptr && evacuator->pods()->is_forbidden()) {
    co_return fail("you may not list the pods of node {}", name_);
  }
  const Notice* notice = find_drain_request(*node);
  if (notice == nullptr) {
    co_return fail("someone has withdrawn the notice of node {}", name_);
  }
  if (!started_at_) {
    report_start(*node, leader);
  }
  const auto pods = pods_of(evacuator);
  if (!pods || evacuator == nullptr) {
    co_return false;
  }
  report_handover(*evacuator, leader);
  report_rule(*node, *notice);

  DrainSnapshot snapshot = snapshot_of(*node, *pods);
  // Why a pod was refused is known only to the process that asked.
  if (does_the_work()) {
    snapshot.blockers = evacuator->blockers();
  }
  std::erase_if(snapshot.blockers, [&](const Blocker& each) { return !snapshot.pods.contains(each.pod); });
  const bool is_at_rest = does_the_work() ? evacuator->is_at_rest() : !says_draining(*node);
  const bool finished = notice->action == Action::Drain && node->unschedulable && node->progress().finished &&
                        snapshot.pods_left == 0 && reported_handover_ && is_at_rest;
  if (!finished && (!drained_at_ || snapshot.pods_left > 0)) {
    if (snapshot.phase == "Drained") {
      snapshot.phase = "Draining";
    }
    view_.note(snapshot);
    co_return false;
  }
  snapshot.phase = "Drained";
  const Settling stored = node->record ? node->record->settling : Settling{};
  if (!drained_at_) {
    co_await report_drained(snapshot, *node);
  }
  // In the same frame, or a Ctrl-C just after that report would offer to resume a node that is done with.
  if (!is_of_pool_) {
    co_return look_at_workloads(std::move(snapshot), stored);
  }
  // The watch can show a write before its reply comes, and only the reply leads to the Event.
  co_return is_at_rest ? await_settling(std::move(snapshot), stored) : false;
}

void DrainJob::report_rule(const Node& node, const Notice& notice) {
  const Cause* cause = node.terms() != nullptr ? node.terms()->find_cause(notice.name) : nullptr;
  if (!rule_reported_ && (context_.settings.deadline || notice.skips_eviction) && cause != nullptr &&
      cause->action == Action::Drain && cause->at_deadline == AtDeadline::Wait) {
    rule_reported_ = true;
    view_.point_out(name_, fmt::format(": {}, since the controller has --at-deadline=wait",
                                       notice.skips_eviction ? "the pods are evicted all the same"
                                                             : "no budget is passed at the deadline"));
  }
}

Task<> DrainJob::report_drained(DrainSnapshot snapshot, Node node) {
  drained_at_ = services_.loop.now();
  view_.note(snapshot);
  view_.say(name_, " drained in " + brief(std::chrono::floor<Duration>(*drained_at_ - *started_at_) + 500ms),
            Style::Green);
  if (const HurtPods& hurt = node.record->history.hurt; !hurt.empty()) {
    view_.point_out(name_, ": the drain hurt " + describe(hurt));
  }
  if (!snapshot.unconfirmed.empty()) {
    view_.point_out(name_,
                    fmt::format(": {} may still run, since no kubelet has said otherwise: {}. {}",
                                count_of(snapshot.unconfirmed.size(), "pod"),
                                excerpt(join({snapshot.unconfirmed.begin(), snapshot.unconfirmed.end()}, ", "), 1000),
                                what_frees_pods));
  }
  if (node.terms() != nullptr && node.terms()->make_room) {
    // Where a controller has the node, it deletes them too, and this person may lack the right.
    const auto removed = co_await engine::remove_placeholders(context_.client, context_.effects, {name_});
    if (!removed && does_the_work()) {
      context_.log.warn("Cannot delete the node's placeholders", {{"error", removed.error().text()}});
    }
  }
}

Result<bool> DrainJob::await_settling(DrainSnapshot snapshot, const Settling& settling) {
  snapshot.awaited = settling.awaited;
  has_awaited_ = has_awaited_ || !settling.awaited.empty();
  view_.note(snapshot);
  // Whoever follows the workloads says that they have timed out, unless that process is gone.
  if (RequeueClock long_ago(context_.client.now() - 10s); settling.has_timed_out || settling.has_failed(long_ago)) {
    return fail("the workloads from node {} are not Ready after {}, so no further node is drained: {}", name_,
                format_duration(settling.timeout), describe(settling));
  }
  if (settling.workloads.empty()) {
    view_.end(name_, has_awaited_ ? ": its workloads are Ready again" : "");
  }
  return settling.workloads.empty();
}

bool DrainJob::look_at_workloads(DrainSnapshot snapshot, const Settling& stored) {
  constexpr Duration timeout = 5s;
  if (!workloads_) {
    workloads_.emplace(services_.caches, [] {});
    workloads_->want(wanted_for(stored));
  }
  RequeueClock clock(context_.client.now());
  Settling latest = stored;
  latest.as_of.reset();
  latest = follow_settling(std::move(latest), workloads_->views(), clock);
  if (latest.is_open() && !latest.as_of && services_.loop.now() < *drained_at_ + timeout) {
    return false;
  }
  snapshot.awaited = latest.awaited;
  view_.end_unsettled(snapshot, latest);
  return true;
}

void DrainJob::report_handover(const engine::Evacuator& evacuator, const LeaderSearch& leader) {
  const auto& handover_state = evacuator.handover_state();
  if (!handover_state || handover_state == reported_handover_) {
    return;
  }
  const bool was_first = !reported_handover_;
  reported_handover_ = handover_state;
  if (!does_the_work()) {
    // The first line has named the controller already.
    if (handover_state->other && (!was_first || handover_state->other->role != Role::Controller)) {
      view_.point_out(name_, fmt::format(": {} does the work, on its stored terms", handover_state->other->text()));
    }
    return;
  }
  std::string why = "no controller is running";
  if (handover_state->other) {
    why = describe(handover_state->handover, *handover_state->other);
  } else if (!leader) {
    why = "it cannot tell whether a controller is running: " + leader.error().text();
  } else if (*leader) {
    why = "it began the drain, and no controller has taken that over";
  }
  view_.point_out(name_, ": this command does the work itself, because " + why);
}

std::vector<std::string> DrainJob::detached_pods(const engine::Evacuator* evacuator) const {
  std::vector<const Pod*> pods = pods_of(evacuator).value_or(std::vector<const Pod*>{});
  std::erase_if(pods, [](const Pod* pod) { return !pod->is_detached() || pod->deletion; });
  return collect(pods, &Pod::full_name);
}

DrainSnapshot DrainJob::snapshot_of(const Node& node, const std::vector<const Pod*>& pods) const {
  RequeueClock clock(context_.client.now());
  const Summary summary = summarize(node, clock.now());
  DrainSnapshot snapshot{.node = name_,
                         .phase = summary.phase.empty() ? "Pending" : std::string(summary.phase),
                         .deadline = time_of(summary.deadline),
                         .blockers = summary.remaining.blockers,
                         .note = summary.hold ? summary.hold->message : summary.note};
  if (node.progress().finished) {
    snapshot.note.clear();  // The pods themselves are named.
  }
  const DrainRules drain_rules = node.terms() != nullptr ? node.terms()->rules : DrainRules{};
  const PodRules rules = pod_rules_of(drain_rules, node.claim(), node);
  const Progress progress = node.progress();
  for (const Pod* each : pods) {
    const Pod& pod = *each;
    // Only the evacuator can tell that an owner keeps putting a pod back, so for new pods its record decides.
    const bool is_left_alone = progress.started && pod.created > *progress.started - 1s &&
                               (has_come_on_purpose(pod, *progress.started, {}) ||
                                (progress.finished && !pod.deletion && pod.created <= *progress.finished));
    if (handling_of(pod, rules).treatment == Treatment::Stay || pod.finished || is_left_alone) {
      continue;
    }
    if (is_as_good_as_gone(pod, node, skip_wait_of(drain_rules, node.notices), clock)) {
      snapshot.unconfirmed.insert(pod.full_name());
    } else {
      snapshot.pods[pod.full_name()] = pod.deletion.has_value();
    }
  }
  snapshot.pods_left = snapshot.pods.size();
  return snapshot;
}

}  // namespace lifeboat::cli
