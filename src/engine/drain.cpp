#include "engine/drain.hpp"

#include <utility>

#include "core/base/assert.hpp"
#include "core/report/announcements.hpp"
#include "store/eviction.hpp"

namespace lifeboat::engine {
namespace {

constexpr std::size_t most_owners_remembered = 1000;
constexpr Duration pod_list_patience = 1s;

kube::Query pods_of(const std::string& node_name) {
  return {.what = "the node's pods",
          .path = "/api/v1/pods",
          .field_selector = "spec.nodeName=" + node_name,
          .start_from_cache = true,
          .yields_to_evictions = true};
}

}  // namespace

Drain::Drain(NodeContext& context)
    : context_(context),
      began_(context.services.loop.now()),
      pods_(context.services.client, context.log, pods_of(context.node_name), store::decode_pod),
      subscription_(pods_.subscribe([&context](const Pod*) { context.wake(); })),
      evicting_(context.services.loop, context.log, "evict pods"),
      deleting_(context.services.loop, context.log, "delete pods at the deadline"),
      list_check_(context, pods_),
      replacements_(context, pods_),
      tasks_(context.services.loop, context.failure_handler()) {}

void Drain::describe(Situation& situation) {
  list_check_.note(situation.node);
  if (!pods_.is_ready()) {
    return;
  }
  Workload workload{.history = &history_, .is_complete = list_check_.is_complete()};
  std::vector<const Pod*> staying;
  for (const auto& [key, pod] : pods_.items()) {
    workload.pods.push_back(&pod);
    if (volumes_ && !pod.finished && handling_of(pod, window_.rules).treatment == Treatment::Stay) {
      staying.push_back(&pod);
    }
  }
  for (const auto& [space, watch] : budgets_) {
    if (watch.cache->is_ready()) {
      auto& known = workload.budgets[space];
      for (const auto& [key, budget] : watch.cache->items()) {
        known.push_back(&budget);
      }
    }
  }
  replacements_.describe(workload);
  situation.workload = std::move(workload);
  situation.attached_volumes = volumes_ ? volumes_->unused_by(staying) : std::nullopt;
}

std::optional<Instant> Drain::pods_expected_by() const {
  const Instant limit = began_ + pod_list_patience;
  const bool expected = pods_.state() == kube::CacheState::Loading && context_.services.loop.now() < limit;
  return expected ? std::optional(limit) : std::nullopt;
}

void Drain::carry_out(const Plan& plan, bool evictions_may_go) {
  window_ = plan.window;
  is_ours_ = plan.is_ours();
  if (!pods_.is_ready()) {
    return;
  }
  if (evictions_may_go) {
    for (const PodStep& step : plan.pods.steps) {
      start(step);
    }
  }
  if (plan.needs_complete_workload) {
    list_check_.take(evictions_may_go);
  }
  replacements_.follow(plan.pods);
  watch_what_matters(plan);
  if (plan.is_ours()) {
    report(plan);
  } else {
    count_blocked(0);
  }
  forget_departed_pods();
}

void Drain::start(const PodStep& step) {
  PodHistory& history = history_.pods[step.pod->uid];
  history.of(step.method).begin();
  if (step.method == Method::Detach || step.method == Method::Reattach) {
    replacements_.start(step, history.of(step.method));
  } else {
    history.budgets_seen = step.budgets_seen;
    tasks_.spawn(remove(step.pod->full_name(), step.pod->uid, step.method, step.urgency));
  }
}

void Drain::watch_what_matters(const Plan& plan) {
  // While another has the node, that is for its record to say.
  if (plan.node.progress().finished) {
    budgets_.clear();
    volumes_.reset();
    return;
  }
  for (const std::string& space : plan.pods.budget_namespaces) {
    if (BudgetWatch& watch = budgets_[space]; !watch.cache) {
      watch.cache = context_.services.caches.budgets(space);
      watch.subscription = watch.cache->subscribe([this](const Budget*) { context_.wake(); });
      context_.wake();
    }
  }
  if (!volumes_ && plan.pods.all_told_to_stop && plan.verdict.terms.rules.volume_detach_timeout > 0s) {
    volumes_.emplace(context_);
    context_.wake();
  }
}

void Drain::count_blocked(std::size_t pods) {
  context_.services.client.metrics().add(metric::pods_blocked, {},
                                         static_cast<double>(pods) - static_cast<double>(blocked_));
  blocked_ = pods;
}

void Drain::report(const Plan& plan) {
  count_blocked(plan.pods.count_blocked());
  for (const Blocker& blocker : plan.pods.blockers) {
    if (!blocker.is_routine() && reported_blocked_.insert(blocker.pod).second) {
      context_.log.info("Waiting for a pod", {{"pod", blocker.pod}, {"why", blocker.why}});
    }
  }
  if (blocked_ > 0 && !announced_blocked_) {
    announced_blocked_ = true;
    context_.announce(announce_blocked(lifeboat::describe(plan.remaining)));
  }
  for (const auto& [key, pod] : pods_.items()) {
    if (pod.annotations.empty()) {
      continue;
    }
    const std::string mistake = handling_of(pod, window_.rules).mistake;
    if (!mistake.empty() && reported_mistakes_.insert(key).second) {
      context_.log.warn("Treating a pod as if it lacked an invalid annotation", {{"pod", key}, {"error", mistake}});
    }
  }
}

void Drain::forget_departed_pods() {
  const auto has_departed = [this](const std::string& key) { return pods_.find(key) == nullptr; };
  std::erase_if(reported_blocked_, has_departed);
  std::erase_if(reported_mistakes_, has_departed);
  std::set<std::string_view> present;
  for (const auto& [key, pod] : pods_.items()) {
    present.insert(pod.uid);
  }
  std::erase_if(history_.pods,
                [&](const auto& entry) { return !present.contains(entry.first) && !entry.second.has_pending(); });
}

Task<> Drain::remove(std::string key, std::string uid, Method method, Time urgency) {
  kube::Client& client = context_.services.client;

  kube::Gate::Turn turn = co_await client.take_turn({.purpose = kube::Purpose::Evict, .due = urgency});
  Attempts& attempts = history_.pods[uid].of(method);
  // The turn may have been long in coming, so the pod, the deadline and the grace are those of now.
  const Pod* current = pods_.find(key);
  const Time now = client.now();
  if (!is_ours_ || current == nullptr || current->uid != uid ||
      handling_of(*current, window_.rules).treatment == Treatment::Stay ||
      (method == Method::Delete && now < forcing_moment(*current, window_).value_or(Time::max()))) {
    attempts.pending = false;
    context_.wake();
    co_return;
  }
  const Pod pod = *current;
  attempts.send(grace_for(pod, window_, now), now);
  assert_that(attempts.grace >= 1s, "a pod gets at least a second, or the API server would not wait for its kubelet");
  context_.wake();
  const auto reply = co_await client.call(store::removal_of(pod, method, attempts.grace), std::move(turn));
  FailureLog& failures = method == Method::Evict ? evicting_ : deleting_;
  if (reply) {
    attempts.finish(Outcome::Accepted, "", client.now());
    failures.resolve();
    note_accepted(pod, method, history_.pods[uid]);
  } else {
    const auto answer = store::interpret_failed_removal(reply.error());
    attempts.finish(answer.outcome, answer.text, client.now());
    // A refused eviction is reported as a blocker.
    if (!answer.pod_is_gone && (method == Method::Delete || answer.outcome == Outcome::Undecided)) {
      failures.report(answer.text);
    }
  }
  context_.wake();
}

void Drain::note_accepted(const Pod& pod, Method method, const PodHistory& history) {
  context_.services.client.metrics().add(method == Method::Delete ? metric::pods_forced : metric::pods_evicted);
  if (method == Method::Delete) {
    const Announcement warning = announce_deletion(pod, history);
    context_.announce(warning);
    context_.services.reporter.record(reference_to(pod), warning);
  } else {
    context_.log.info(pod.deletion ? "Shortened a pod's grace period" : "Evicted a pod",
                      {{"pod", pod.full_name()}, {"grace", format_duration(history.eviction.grace)}});
  }
  if (!pod.deletion) {
    context_.services.reporter.pod_evicted(pod);
  }
  if (pod.created >= window_.started && !pod.deletion && !pod.owner_uid.empty()) {
    if (history_.comebacks.size() >= most_owners_remembered) {
      history_.comebacks.clear();
    }
    ++history_.comebacks[pod.owner_uid];
  }
}

}  // namespace lifeboat::engine
