#include "engine/node/node_writer.hpp"

#include <algorithm>
#include <utility>

#include "core/report/events.hpp"
#include "core/stages/conditions.hpp"
#include "core/stages/marks.hpp"
#include "engine/node/plan_executor.hpp"
#include "kube/request_queue.hpp"
#include "store/node_patch.hpp"

namespace lifeboat::engine {
namespace {

constexpr Duration max_timeout = 5s;
constexpr Duration max_queued_timeout = 1min;
constexpr Duration time_without_extras = 10s;
constexpr Duration time_apart_after_refusal = 10min;
constexpr Duration server_startup = 10s;
constexpr Duration time_for_refusal_to_count = 5s;
constexpr Duration time_to_forget_refusal = 15s;
// More writes than this mean that someone undoes them.
constexpr int max_writes_in_burst = 30;
constexpr Duration burst_length = 5s;

constexpr Duration time_for_count_to_settle = 5s;

bool changes_only_count(const Node& stored, const Node& wanted) {
  if (!stored.record || !wanted.record || !stored.record->remaining.pods ||
      stored.record->remaining == wanted.record->remaining || stored.record->history != wanted.record->history) {
    return false;
  }
  Remaining rest = wanted.record->remaining;
  rest.pods = stored.record->remaining.pods;
  return rest == stored.record->remaining && says_draining(stored) && store::changes_only_remaining(stored, wanted);
}

// Until the record claims them, conditions are known to be ours only by their notice. A cloud would report that again,
// but a person's, or one of our own making, may be gone for good.
bool adds_unclaimed_conditions(const Node& stored, const Node& wanted) {
  constexpr std::string_view type = condition::drain_in_progress;
  const Condition* added = stored.find_condition(type) == nullptr ? wanted.find_condition(type) : nullptr;
  const auto kind = added != nullptr ? parse_notice_kind(added->reason) : std::nullopt;
  const bool is_claimed =
      stored.unreadable_record || (stored.record && std::ranges::count(stored.record->conditions, type) > 0);
  return kind && !is_reported_again(*kind) && !is_claimed;
}

bool has_no_room_for_annotations(const kube::ApiError& error) {
  return error.code == 422 && error.message.contains("metadata.annotations: Too long");
}

// In a storm each node has a write waiting. What is made of its answer needs none of these.
Node without_bulk(Node node) {
  node.health = std::vector<HealthCondition>();
  if (node.record) {
    Record& record = *node.record;
    record.stored.clear();
    record.stored.shrink_to_fit();
    record.history.workloads = WorkloadHistories();
    if (!record.settling.has_timed_out) {
      record.settling = {};
    }
  }
  return node;
}

bool adds_extras(const Node& stored, const Node& wanted) {
  return wanted.taints.size() > stored.taints.size() || wanted.labels.all().size() > stored.labels.all().size() ||
         (wanted.load_balancer_exclusion && !stored.load_balancer_exclusion);
}

}  // namespace

NodeWriter::NodeWriter(NodeContext& context)
    : context_(context),
      marks_{.failures = FailureLog(loop(), context.log, "update the Node")},
      conditions_{.failures = FailureLog(loop(), context.log, "set the Node's conditions")},
      tasks_(loop(), context.failure_handler()) {}

void NodeWriter::write(const Node& stored, const Node& wanted, Time due) {
  due_ = due;
  if (are_annotations_refused()) {
    write_whole(stored, without_new_annotations(stored, wanted));
  } else {
    write_whole(stored, wanted);
  }
}

void NodeWriter::write_whole(const Node& stored, const Node& wanted) {
  if (is_busy() && !can_be_overtaken()) {
    return;
  }
  // Pods tend to go together, and the drain's end then says more than a new count would.
  const Instant count_is_due = count_is_due_.value_or(loop().now() + time_for_count_to_settle);
  count_is_due_ = changes_only_count(stored, wanted) ? std::optional(count_is_due) : std::nullopt;
  if (loop().now() < count_is_due_) {
    return;
  }
  if (is_busy() && store::changes_only_news(stored, wanted)) {
    return;  // It could not overtake, and in a storm encoding it at each plan would be a tenth of the work.
  }
  // A node must not take pods again while it still says that it is drained.
  const bool restoring = stored.record && (!wanted.record || wanted.record->stage >= Stage::Restore);
  const bool may_join = !restoring && !keeps_parts_apart_ && loop().now() >= both_refused_until_ && !marks_.failing &&
                        !conditions_.failing;
  if (may_join && start(Part::Both, store::patch_record_with_conditions(stored, wanted), stored, wanted)) {
    return;
  }
  // Evictions wait for the conditions, and not for news of what is left.
  const auto conditions =
      adds_unclaimed_conditions(stored, wanted) ? std::nullopt : store::patch_conditions(stored, wanted);
  const bool conditions_first = conditions && (restoring || store::changes_only_remaining(stored, wanted));
  if (conditions_first && start(Part::Conditions, conditions, stored, wanted)) {
    return;
  }
  if (!start(Part::Marks, store::patch_marks(stored, wanted), stored, wanted)) {
    start(Part::Conditions, conditions, stored, wanted);
  }
}

void NodeWriter::write_through_status(const Node& stored, const Node& wanted) {
  const Node sent = are_annotations_refused() ? without_new_annotations(stored, wanted) : wanted;
  start(Part::Marks, store::patch_through_status(stored, sent), stored, sent);
}

bool NodeWriter::lets_evictions_go(const Node& stored, const Plan& plan) {
  const bool after_failure = just_failed_;
  just_failed_ = false;
  const auto deadline = plan.window.soonest_end;
  if (!stored.unschedulable && !deadline) {
    return false;  // Evicted pods could come straight back, and there is no hurry.
  }
  // After a failure that may pass, the write gets its next try first. So when an outage ends, it is still ahead.
  const auto is_excused = [&](const Channel& channel) { return channel.refused || (channel.failing && after_failure); };
  // Two processes can want the node at once. Only one of their claims is stored, and the other then stands by.
  const bool claimed = stored.unreadable_record || are_annotations_refused() ||
                       (stored.claim() != nullptr && stored.claim()->evacuator.is(context_.services.policy.self));
  const bool marked = (stored.unschedulable && claimed) || is_excused(marks_);
  // While the notice cannot be stored, the Node alone does not show the condition to be ours.
  const Condition* shown = stored.find_condition(condition::draining);
  const bool is_left_unsaid =
      adds_unclaimed_conditions(stored, plan.node) && stored.find_notice(plan.resolved.causes.front().name) != nullptr;
  const bool said = (shown != nullptr && shown->status == "True") || !says_draining(plan.node) ||
                    is_excused(conditions_) || is_left_unsaid;
  if (marked && said) {
    return true;
  }
  const Duration time_left = deadline ? *deadline - context_.services.client.now() : Duration::max();
  wait_ends_ = end_of_wait(time_left);
  return loop().now() >= wait_ends_;
}

Instant NodeWriter::end_of_wait(Duration time_left) const {
  const Instant now = loop().now();
  const Duration timeout = std::clamp<Duration>(time_left / 8, 500ms, max_timeout);
  const Instant began = busy_since_.value_or(now);
  if (!turn_ || turn_->is_stalled()) {
    return began + timeout;
  }
  // A write that stands in a line that moves is not hanging, and its evictions would only lengthen that line.
  const Instant limit = began + std::clamp<Duration>(time_left / 2, timeout, max_queued_timeout);
  return std::min(limit, turn_->granted_at().value_or(now) + timeout);
}

// News of what is left waits behind all evictions, and nothing that matters may wait behind that.
bool NodeWriter::can_be_overtaken() const { return turn_ && !turn_->has_come() && purpose_ == kube::Purpose::Event; }

std::optional<Instant> NodeWriter::next_look() const {
  std::optional<Instant> next;
  for (const Instant instant : {marks_.retry_at, conditions_.retry_at, wait_ends_, extras_refused_until_,
                                annotations_refused_until_, count_is_due_.value_or(Instant{})}) {
    if (instant > loop().now()) {
      next = std::min(instant, next.value_or(instant));
    }
  }
  return next;
}

bool NodeWriter::start(Part part, std::optional<kube::Call> call, const Node& stored, const Node& wanted) {
  Channel& channel = part == Part::Marks ? marks_ : conditions_;
  const bool overtakes = call && can_be_overtaken() && call->priority.purpose < purpose_;
  if (!call || (busy_since_ && !overtakes) || loop().now() < channel.retry_at) {
    return false;
  }
  if (is_spinning()) {
    back_off(channel, {.message = "something keeps changing it back"});
    context_.wake();
    return false;
  }
  tasks_.cancel();
  busy_since_ = loop().now();
  purpose_ = call->priority.purpose;
  turn_.emplace(context_.services.client.queue(), kube::class_of(call->method, call->path),
                kube::Priority{.purpose = purpose_, .due = due_});
  tasks_.spawn(send(part, std::move(*call), without_bulk(stored), without_bulk(wanted)));
  return true;
}

bool NodeWriter::is_spinning() {
  if (loop().now() - burst_started_ > burst_length) {
    burst_started_ = loop().now();
    writes_in_burst_ = 0;
  }
  return ++writes_in_burst_ > max_writes_in_burst;
}

Task<> NodeWriter::send(Part part, kube::Call call, Node stored, Node wanted) {
  kube::Client& client = context_.services.client;
  co_await turn_->wait();
  auto reply = co_await client.call(std::move(call), *turn_);
  turn_.reset();
  const bool outdated = !reply && reply.error().code == 409 && !reply.error().is_from_admission();
  if (outdated) {
    reply = co_await client.call(store::get_node(stored.name));
  }
  if (!reply) {
    note_failure(part, reply.error(), stored, wanted);
  } else {
    context_.services.nodes.update_from_response(JsonView(*reply));
    if (!outdated) {
      note_success(part, stored, wanted);
    }
  }
  busy_since_.reset();
  context_.wake();
}

void NodeWriter::note_success(Part part, const Node& stored, const Node& wanted) {
  Channel& channel = part == Part::Marks ? marks_ : conditions_;
  channel = {.failures = std::move(channel.failures)};
  if (!extra_marks_refused() && !are_annotations_refused()) {
    channel.failures.resolve();
  }
  if (part != Part::Conditions) {
    keeps_parts_apart_ = false;
    if (!are_annotations_refused()) {
      refusal_.clear();
    }
    kube::Client& client = context_.services.client;
    measure_change(client.metrics(), stored, wanted, client.now());
    std::ranges::for_each(change_events(stored, wanted), [&](const auto& each) { context_.emit_event(each); });
  }
}

void NodeWriter::note_failure(Part part, const kube::ApiError& error, const Node& stored, const Node& wanted) {
  switch (part) {
    case Part::Both:
      // An admission policy may allow each part, and not a record that comes through nodes/status.
      keeps_parts_apart_ = true;
      if (error.is_refusal()) {
        both_refused_until_ = loop().now() + time_apart_after_refusal;
      } else {
        back_off(conditions_, error);
      }
      return;
    case Part::Conditions:
      back_off(conditions_, error);
      return;
    case Part::Marks:
      note_refusal(error);
      if (has_no_room_for_annotations(error)) {
        marks_.failures.report(error.text());
        annotations_refused_until_ = loop().now() + time_without_extras;
        return;
      }
      if (is_lasting_refusal(error) && adds_extras(stored, wanted)) {
        marks_.failures.report(error.text());
        extras_refused_until_ = loop().now() + time_without_extras;
        return;
      }
      if (!marks_.failing && stored.unschedulable != wanted.unschedulable) {
        context_.services.reporter.cordon_failed(context_.log, wanted, error.text());
      }
      back_off(marks_, error);
      return;
  }
}

void NodeWriter::note_refusal(const kube::ApiError& error) {
  if (is_lasting_refusal(error) || error.is_from_admission()) {
    if (refusal_.empty() || loop().now() > last_refused_ + time_to_forget_refusal) {
      refused_since_ = loop().now();
    }
    last_refused_ = loop().now();
    refusal_ = error.text();
  }
}

std::string NodeWriter::lasting_refusal() const {
  const bool has_lasted = are_annotations_refused() || last_refused_ >= refused_since_ + time_for_refusal_to_count;
  return has_lasted && loop().now() < last_refused_ + time_to_forget_refusal ? refusal_ : "";
}

// An API server that has just started answers 403 until it has loaded its roles.
bool NodeWriter::is_lasting_refusal(const kube::ApiError& error) const {
  return error.is_refusal() && loop().now() >= server_may_be_starting_until_;
}

void NodeWriter::back_off(Channel& channel, const kube::ApiError& error) {
  channel.failing = true;
  channel.refused = is_lasting_refusal(error);
  if (error.code == 0) {
    server_may_be_starting_until_ = loop().now() + server_startup;
  }
  channel.retry_at = loop().now() + (channel.refused ? channel.after_refusal : channel.after_failure).next(loop());
  channel.failures.report(error.text());
  just_failed_ = true;
}

}  // namespace lifeboat::engine
