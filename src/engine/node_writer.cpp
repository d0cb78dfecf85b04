#include "engine/node_writer.hpp"

#include <algorithm>
#include <utility>

#include "core/stages/conditions.hpp"
#include "engine/node_metrics.hpp"
#include "store/node_patch.hpp"

namespace lifeboat::engine {
namespace {

constexpr Duration longest_patience = 5s;
constexpr Duration time_without_extras = 10s;
constexpr Duration server_startup = 10s;
// More writes than this mean that someone undoes them.
constexpr int most_writes_in_burst = 30;
constexpr Duration burst_length = 5s;

bool adds_extras(const Node& stored, const Node& wanted) {
  return wanted.taints.size() > stored.taints.size() || wanted.labels.all().size() > stored.labels.all().size() ||
         (wanted.load_balancer_exclusion && !stored.load_balancer_exclusion);
}

}  // namespace

NodeWriter::NodeWriter(NodeContext& context)
    : context_(context),
      marks_{.failures = FailureLog(loop(), context.log, "update the Node")},
      conditions_{.failures = FailureLog(loop(), context.log, "set the Node's conditions")},
      tasks_(loop()) {}

void NodeWriter::write(const Node& stored, const Node& wanted) {
  // A node must not take pods again while it still says that it is drained.
  const bool restoring = stored.record && !wanted.record;
  if (restoring && start(conditions_, store::patch_conditions(stored, wanted), stored, wanted)) {
    return;
  }
  if (!start(marks_, store::patch_marks(stored, wanted), stored, wanted)) {
    start(conditions_, store::patch_conditions(stored, wanted), stored, wanted);
  }
}

void NodeWriter::write_through_status(const Node& stored, const Node& wanted) {
  start(marks_, store::patch_through_status(stored, wanted), stored, wanted);
}

bool NodeWriter::lets_evictions_go(const Node& stored, const Plan& plan) {
  const bool after_failure = std::exchange(just_failed_, false);
  const auto deadline = plan.window.deadline;
  if (!stored.unschedulable && !deadline) {
    return false;  // Evicted pods could come straight back, and there is no hurry.
  }
  // After a failure that may pass, the write gets its next try first. So when an outage ends, it is still ahead.
  const auto is_excused = [&](const Channel& channel) { return channel.refused || (channel.failing && after_failure); };
  const bool marked = stored.unschedulable || is_excused(marks_);
  const bool said = says_draining(stored) || !says_draining(plan.node) || is_excused(conditions_);
  if (marked && said) {
    return true;
  }
  const Duration time_left = deadline ? *deadline - context_.services.client.now() : Duration::max();
  patience_ends_ = busy_since_.value_or(loop().now()) + std::clamp<Duration>(time_left / 8, 500ms, longest_patience);
  return loop().now() >= patience_ends_;
}

std::optional<Instant> NodeWriter::next_look() const {
  std::optional<Instant> next;
  for (const Instant instant : {marks_.retry_at, conditions_.retry_at, patience_ends_, extras_refused_until_}) {
    if (instant > loop().now()) {
      next = std::min(instant, next.value_or(instant));
    }
  }
  return next;
}

bool NodeWriter::start(Channel& channel, std::optional<kube::Call> call, const Node& stored, const Node& wanted) {
  if (!call || busy_since_ || loop().now() < channel.retry_at) {
    return false;
  }
  if (is_spinning()) {
    note_failure(channel, {.message = "something keeps changing it back"});
    context_.wake();
    return false;
  }
  busy_since_ = loop().now();
  tasks_.spawn(send(channel, std::move(*call), stored, wanted));
  return true;
}

bool NodeWriter::is_spinning() {
  if (loop().now() - burst_started_ > burst_length) {
    burst_started_ = loop().now();
    writes_in_burst_ = 0;
  }
  return ++writes_in_burst_ > most_writes_in_burst;
}

Task<> NodeWriter::send(Channel& channel, kube::Call call, Node stored, Node wanted) {
  kube::Client& client = context_.services.client;
  auto reply = co_await client.call(std::move(call));
  const bool outdated = !reply && reply.error().code == 409 && !reply.error().is_from_admission();
  if (outdated) {
    reply = co_await client.call(store::get_node(stored.name));
  }
  if (reply) {
    context_.services.nodes.absorb(JsonView(*reply));
  } else if (&channel == &marks_ && is_lasting_refusal(reply.error()) && adds_extras(stored, wanted)) {
    channel.failures.report(reply.error().text());
    extras_refused_until_ = loop().now() + time_without_extras;
  } else {
    if (context_.services.policy.speaks_as_nth && &channel == &marks_ && !channel.failing &&
        stored.unschedulable != wanted.unschedulable) {
      context_.announce({.reason = wanted.unschedulable ? "CordonError" : "UncordonError",
                         .message = reply.error().text(),
                         .warning = true});
    }
    note_failure(channel, reply.error());
  }
  if (reply && !outdated) {
    channel = {.failures = std::move(channel.failures)};
    if (!extra_marks_refused()) {
      channel.failures.resolve();
    }
    if (&channel == &marks_) {
      measure_change(client.metrics(), stored, wanted, client.now());
      std::ranges::for_each(announce_changes(stored, wanted), [&](const auto& each) { context_.announce(each); });
    }
  }
  busy_since_.reset();
  context_.wake();
}

// An API server that has just started answers 403 until it has loaded its roles.
bool NodeWriter::is_lasting_refusal(const kube::ApiError& error) const {
  return error.is_refusal() && loop().now() >= server_may_be_starting_until_;
}

void NodeWriter::note_failure(Channel& channel, const kube::ApiError& error) {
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
