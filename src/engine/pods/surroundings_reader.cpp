#include "engine/pods/surroundings_reader.hpp"

#include "core/pods/workload_history.hpp"
#include "core/report/events.hpp"
#include "engine/node/plan_executor.hpp"
#include "engine/watches/drain_index.hpp"
#include "kube/paging.hpp"
#include "store/objects.hpp"

namespace lifeboat::engine {
namespace {

constexpr Duration longest_overrun = 1min;

bool is_being_emptied(const Node& node) { return node.is_being_drained() || node.is_drained_by_another_tool(); }

}  // namespace

SurroundingsReader::SurroundingsReader(NodeContext& context)
    : context_(context),
      workloads_(context.services.caches, [&context] { context.wake(); }),
      tasks_(context.services.loop, context.failure_handler()) {}

bool SurroundingsReader::sees_one_node() const {
  return context_.services.policy.self.role == Role::Agent || context_.mode.leaves_when_drained;
}

std::optional<bool> SurroundingsReader::is_draining(const std::string& node_name) const {
  const Node* node = context_.services.nodes.find(node_name);
  return node != nullptr ? is_being_emptied(*node) : value_at(looked_up_, node_name);
}

// One whose answer was lost may have been accepted, so it counts until a later answer says.
void SurroundingsReader::end_answered_evictions(const RemovalHistory* history) {
  for (auto& [id, interest] : workloads_.interests()) {
    for (const std::string& uid : std::set(interest.evictions())) {
      const PodHistory* pod = history != nullptr ? find_value(history->pods, uid) : nullptr;
      const bool is_accepted = history != nullptr && (pod == nullptr || pod->eviction.outcome == Outcome::Accepted ||
                                                      pod->of(Method::Delete).outcome == Outcome::Accepted);
      if (pod == nullptr || is_accepted || (!pod->has_pending() && pod->eviction.outcome != Outcome::Undecided)) {
        interest.end_eviction(uid, is_accepted);
      }
    }
  }
}

void SurroundingsReader::describe(NodeSnapshot& snapshot) {
  const Services& services = context_.services;
  end_answered_evictions(snapshot.workload ? snapshot.workload->history : nullptr);
  // Nobody waits any more once the workloads have settled, and that has yet to be stored.
  is_awaited_ = context_.is_awaited || (is_awaited_ && !snapshot.settling.workloads.empty());
  snapshot.is_awaited = is_awaited_;
  snapshot.stays_for_settling = !context_.mode.leaves_when_drained;
  Surroundings& around =
      snapshot.surroundings = {.workloads = workloads_.views(),
                               .is_draining = std::bind_front(&SurroundingsReader::is_draining, this),
                               .knows_other_drains = needs_other_drains_ && (!sees_one_node() || cordoned_),
                               .has_autoscaler = has_autoscaler_,
                               .backlog = services.caches.backlog.estimate(),
                               .is_overloaded = services.caches.backlog.is_overloaded};
  if (!around.knows_other_drains || snapshot.progress.pods_gone) {
    return;
  }
  const auto add = [&, now = services.client.now()](const Node& other) {
    // The agents of one DaemonSet share a name, as do one user's commands, but each watches only its own nodes.
    const bool is_own_drain = other.claim() != nullptr && other.claim()->evacuator.is(services.policy.self) &&
                              services.nodes.find(other.name) != nullptr;
    add_other_drain(around, other, snapshot.node, is_own_drain, now);
  };
  if (cordoned_) {
    std::ranges::for_each(*cordoned_, add);
  } else {
    std::ranges::for_each(nodes_sharing(around.workloads), [&](const Node* each) { add(*each); });
  }
}

// Those that have a replica of one of the workloads, or whose drains have moved one.
std::vector<const Node*> SurroundingsReader::nodes_sharing(const WorkloadViews& workloads) {
  const Services& services = context_.services;
  if (!drain_index_) {
    drain_index_ = services.caches.drain_index(services.nodes);
  }
  std::set<std::string_view> names;
  for (const auto& [id, view] : workloads) {
    std::ranges::for_each(view.replicas, [&](const Pod* each) { names.insert(each->node_name); });
    if (const auto* drained = drain_index_->nodes_of(id)) {
      names.insert(drained->begin(), drained->end());
    }
  }
  std::vector<const Node*> nodes = collect(names, [&](std::string_view name) { return services.nodes.find(name); });
  std::erase(nodes, nullptr);
  return nodes;
}

// A view that a decision rests on stays for as long as that decision is made again, or the two would take turns.
WantedWorkloads SurroundingsReader::wanted_by(const NodeSnapshot& snapshot, const Plan& plan) const {
  WantedWorkloads wanted = plan.watched;
  const Settling& settling = snapshot.settling.workloads.empty() ? plan.settling : snapshot.settling;
  const bool is_followed = settling.is_followed || plan.settling.is_followed;
  if ((is_awaited_ || (is_followed && plan.is_ours() && snapshot.stays_for_settling)) &&
      !(settling.has_timed_out && plan.settling.has_timed_out) && (plan.progress.finished || settling.since)) {
    for (const auto& [id, detail] : wanted_for(settling)) {
      want(wanted, id, detail);
    }
  }
  const WorkloadViews& known = snapshot.surroundings.workloads;
  if (!plan.window.drops_optional_work &&
      std::ranges::any_of(known, [&](const auto& entry) { return !wanted.contains(entry.first); })) {
    for (const Pod* pod : plan.pods.left) {
      if (const auto id = pod->is_living() ? workload_id_of(*pod) : std::nullopt; id && known.contains(*id)) {
        want(wanted, *id, WorkloadDetail::Owner);
      }
    }
  }
  return wanted;
}

void SurroundingsReader::follow(const NodeSnapshot& snapshot, const Plan& plan) {
  follow_backlog(snapshot, plan);
  workloads_.want(wanted_by(snapshot, plan), snapshot.workload ? snapshot.workload->pods : std::vector<const Pod*>{});
  for (const WorkloadHistory& each : plan.workloads) {
    if (auto* interest = find_value(workloads_.interests(), each.id)) {
      interest->ready_before = each.ready_before.value_or(0);
    }
  }
  for (const std::string& name : plan.pods.other_nodes) {
    if (looked_up_.try_emplace(name).second) {
      tasks_.spawn(look_up_node(name));
    }
  }
  if (plan.pods.needs_other_drains && !std::exchange(needs_other_drains_, true)) {
    sees_one_node() ? tasks_.spawn(list_cordoned_nodes()) : context_.wake();
  }
  if (plan.pods.needs_autoscaler && !std::exchange(has_asked_for_autoscaler_, true)) {
    tasks_.spawn(look_for_autoscaler());
  }
  report(snapshot, plan);
  if (!plan.drains() && (needs_other_drains_ || !looked_up_.empty() || !warned_.empty())) {
    tasks_.cancel();
    looked_up_.clear();
    cordoned_.reset();
    drain_index_.reset();
    warned_.clear();
    has_autoscaler_.reset();
    needs_other_drains_ = has_asked_for_autoscaler_ = false;
  }
}

void SurroundingsReader::note_evictions(const NodeSnapshot& snapshot, const Plan& plan) {
  for (const PodStep& step : workloads_.interests().empty() ? std::span<const PodStep>() : plan.pods.steps) {
    const PodHistory* history = find_value(snapshot.workload->history->pods, step.pod->uid);
    const auto id =
        step.method <= Method::Delete && step.pod->is_living() && history != nullptr && history->has_pending()
            ? workload_id_of(*step.pod)
            : std::nullopt;
    for (const auto& each : {id, id ? gang_id_of(*step.pod) : std::nullopt}) {
      if (auto* interest = each ? find_value(workloads_.interests(), *each) : nullptr) {
        interest->begin_eviction(step.pod->uid);
      }
    }
  }
}

void SurroundingsReader::count_backlog(const Backlog& own) {
  Backlog& all = context_.services.caches.backlog;
  for (const auto count : {&Backlog::drains, &Backlog::listed_drains, &Backlog::listed_pods, &Backlog::pods_left}) {
    all.*count = all.*count + own.*count - backlog_.*count;
  }
  all.is_overloaded = all.is_overloaded && all.drains > 0;
  backlog_ = own;
}

void SurroundingsReader::follow_backlog(const NodeSnapshot& snapshot, const Plan& plan) {
  const Services& services = context_.services;
  const Time now = services.client.now();
  const Time end = plan.window.soonest_end.value_or(Time::max());
  // Optional work would slow the evictions that are still in line after the deadline. One that hangs must not keep it
  // off for good.
  const bool is_over =
      plan.progress.deadline_missed && (plan.drain_state.has_asked_for_all_pods || end < now - longest_overrun);
  const bool is_racing =
      plan.drains() && plan.is_ours() && !plan.progress.pods_gone && end < now + near_deadline && !is_over;
  if (!is_racing) {
    count_backlog({});
    return;
  }
  count_backlog({.drains = 1,
                 .listed_drains = snapshot.workload ? 1UZ : 0UZ,
                 .listed_pods = std::max(backlog_.listed_pods, plan.pods.left.size()),
                 .pods_left = static_cast<std::size_t>(std::ranges::count_if(plan.pods.left, &Pod::is_living))});
  const bool has_optional_work =
      plan.resolved.terms.rules.protects_workloads || plan.window.replace_first || plan.window.make_room;
  if (plan.window.drops_optional_work && has_optional_work &&
      !std::exchange(services.caches.backlog.is_overloaded, true)) {
    context_.emit_event(overload_event(snapshot.surroundings.backlog));
  }
}

void SurroundingsReader::report(const NodeSnapshot& snapshot, const Plan& plan) {
  const Services& services = context_.services;
  for (const auto& [id, why] : plan.pods.past_rollout) {
    if (warned_.insert(id).second) {
      context_.emit_event(past_rollout_event(id, why));
    }
  }
  for (const WorkloadHistory& each : plan.reported) {
    const WorkloadView* view = find_value(snapshot.surroundings.workloads, each.id);
    services.reporter.record(reference_to(each.id, view),
                             workload_event(each, plan.node, plan.resolved.causes.front()));
  }
  if (plan.is_ours()) {
    const Time now = services.client.now();
    HurtPods news = harms_in(plan.workloads, now);
    const bool has_own = !snapshot.workloads.empty() || !snapshot.node.record;
    for (const auto& [pod, known] :
         harms_in(has_own ? snapshot.workloads : snapshot.node.record->history.workloads, now)) {
      news.erase(pod);
    }
    measure_harm(services.client.metrics(), news);
  }
}

// A node that cannot be read counts as leaving: a needless replacement costs less than an outage.
Task<> SurroundingsReader::look_up_node(std::string node_name) {
  const auto node = co_await context_.services.client.call(store::get_node(node_name));
  looked_up_[node_name] = !node || is_being_emptied(store::decode_node(JsonView(*node)));
  context_.wake();
}

// Once, and after this node's own cordon: of two drains that begin together, at least one then sees the other.
Task<> SurroundingsReader::list_cordoned_nodes() {
  constexpr int max_attempts = 5;
  const Services& services = context_.services;
  Backoff pauses(200ms, 4s);
  for (int attempt = 1; !cordoned_; ++attempt) {
    auto nodes = co_await kube::list_all(
        services.client, {.path = "/api/v1/nodes", .field_selector = "spec.unschedulable=true"}, store::decode_node);
    if (nodes || nodes.error().is_refusal() || attempt == max_attempts) {
      cordoned_ = std::move(nodes).value_or(std::vector<Node>{});
    } else {
      co_await services.loop.sleep(pauses.next(services.loop));
    }
  }
  context_.wake();
}

Task<> SurroundingsReader::look_for_autoscaler() {
  has_autoscaler_ = co_await store::has_cluster_autoscaler(context_.services.client);
  context_.wake();
}

}  // namespace lifeboat::engine
