#include "engine/pods/removals.hpp"

#include "core/base/assert.hpp"
#include "core/pods/pod_plan.hpp"
#include "core/report/events.hpp"
#include "engine/node/plan_executor.hpp"
#include "store/eviction.hpp"

namespace lifeboat::engine {
namespace {

constexpr std::size_t max_remembered = 1000;
constexpr Duration time_between_plans = 1s;
constexpr Duration time_to_count_as_hung = 2s;

}  // namespace

Removals::Removals(NodeContext& context, NodePods& pods, PodListCheck& list_check, RemovalHistory& history)
    : context_(context), pods_(pods), list_check_(list_check), history_(history) {}

void Removals::set_terms(const EvictionWindow& window, bool is_ours) {
  window_ = window;
  is_ours_ = is_ours;
}

// A plan for each of a node's requests would be most of the work of a storm, and nearly all would find nothing to do.
void Removals::plan_soon() {
  if (!is_plan_due_) {
    is_plan_due_ = true;
    tasks_.spawn(plan_after_pause());
  }
}

Task<> Removals::plan_after_pause() {
  co_await context_.services.loop.sleep(time_between_plans);
  is_plan_due_ = false;
  context_.wake();
}

void Removals::start(const PodStep& step) {
  ++under_way_;
  tasks_.spawn(remove({.key = step.pod->full_name(), .uid = step.pod->uid, .method = step.method}, step.urgency));
}

// Tenants' webhooks select by namespace. One that hangs for a few pods of it must not fill its share with their
// retries.
std::string Removals::class_of(const Target& target) const {
  return fmt::format("{} in {}{}", target.method == Method::Evict ? "evictions" : "deletions",
                     target.key.substr(0, target.key.find('/')), has_hung_.contains(target.uid) ? ", again" : "");
}

// To repeat what was accepted, because the watch has yet to show it, is only a safety net.
kube::Purpose Removals::purpose_of(const Target& target) const {
  const Pod* pod = pods_.find(target.key);
  if (pod != nullptr && !pod->deletion && history_.pods[target.uid].of(target.method).outcome == Outcome::Accepted) {
    return kube::Purpose::Idle;
  }
  return target.method == Method::Delete ? kube::Purpose::Delete : kube::Purpose::Evict;
}

bool Removals::is_stuck_in_line(const Pod& pod) const {
  kube::Client& client = context_.services.client;
  if (!window_.forcing_deadline || forcing_moment(pod, window_) > client.now()) {
    return false;
  }
  const auto history = history_.pods.find(pod.uid);
  return history != history_.pods.end() && history->second.eviction.pending &&
         client.queue().is_stalled(class_of({.key = pod.full_name(), .uid = pod.uid, .method = Method::Evict}));
}

const Pod* Removals::find_if_still_due(const Target& target) const {
  const Pod* pod = pods_.find(target.key);
  if (!is_ours_ || pod == nullptr || pod->uid != target.uid) {
    return nullptr;
  }
  if (const Handling handling = handling_of(*pod, window_.rules);
      handling.treatment == Treatment::Stay || handling.loss) {
    return nullptr;
  }
  const Time now = context_.services.client.now();
  const bool is_early = target.method == Method::Delete && !window_.skips_eviction &&
                        !passes_budget_at_once(*pod, window_) &&
                        now < forcing_moment(*pod, window_).value_or(Time::max());
  return is_early || (pod->deletion && !stops_too_late(*pod, window_, now)) ? nullptr : pod;
}

// A storm has tens of thousands of these waiting, so its frame holds little.
Task<> Removals::remove(Target target, Time urgency) {
  if (target.method == Method::Delete && !window_.skips_eviction) {
    co_await mark_as_disrupted(target);
  }
  kube::RequestQueue::Turn turn(context_.services.client.queue(), class_of(target),
                                {.purpose = purpose_of(target), .due = urgency});
  co_await turn.wait();
  const bool is_accepted = co_await send(target, turn);
  if (--under_way_ > 0 && is_accepted) {
    plan_soon();
  } else {
    context_.wake();
  }
}

// The deletion matters more, so this gets one try, and little of the pod's time.
Task<> Removals::mark_as_disrupted(const Target& target) {
  kube::Client& client = context_.services.client;
  const Pod* pod = find_if_still_due(target);
  if (!may_mark_ || pod == nullptr || pod->deletion || history_.pods[target.uid].of(Method::Delete).outcome) {
    co_return;
  }
  const Duration timeout = std::clamp<Duration>(Duration{grace_for(*pod, window_, client.now())} / 10, 1s, 3s);
  const auto reply = co_await within(client.loop(), timeout, client.call(store::mark_as_disrupted(*pod, client.now())));
  if (may_mark_ && reply && !*reply && reply->error().code == 403) {
    may_mark_ = false;
    context_.log.info("Deleting pods without the condition DisruptionTarget", {{"error", reply->error().text()}});
  }
}

Task<bool> Removals::send(const Target& target, kube::RequestQueue::Turn& turn) {
  kube::Client& client = context_.services.client;
  Attempts& attempts = history_.pods[target.uid].of(target.method);
  const Pod* current = find_if_still_due(target);
  if (current == nullptr) {
    attempts.pending = false;
    co_return false;
  }
  const Pod pod = *current;
  const Time now = client.now();
  const auto cordon = list_check_.cordon();
  attempts.send(grace_for(pod, window_, now), now);
  assert_that(attempts.grace >= 1s, "a pod gets at least a second, or the API server would not wait for its kubelet");
  plan_soon();  // For the case that no answer comes.
  if (HurtPod hurt = harm_of_removal(pod, target.method, attempts.grace, history_.pods[target.uid], window_, now);
      hurt.harms.any()) {
    at_risk_.insert_or_assign(target.key, std::move(hurt));
  }
  const auto reply = co_await client.call(store::removal_of(pod, target.method, attempts.grace), turn);
  FailureLog& failures = target.method == Method::Evict ? evicting_ : deleting_;
  if (reply) {
    attempts.finish(Outcome::Accepted, "", client.now());
    failures.resolve();
    list_check_.note_removed(pod, cordon);
    note_accepted(pod, target.method);
    note_harm(target.key);
    co_return true;
  }
  if (client.now() - now >= time_to_count_as_hung && has_hung_.size() < max_remembered) {
    has_hung_.insert(target.uid);
  }
  const auto answer = store::interpret_failed_removal(reply.error());
  attempts.finish(answer.outcome, answer.text, client.now());
  if (reply.error().is_status && reply.error().code < 500) {
    at_risk_.erase(target.key);
  }
  // A refused eviction is reported as a blocker.
  if (!answer.pod_is_gone && (target.method == Method::Delete || answer.outcome == Outcome::Undecided)) {
    failures.report(answer.text);
  }
  co_return false;
}

void Removals::note_harm(const std::string& key) {
  if (const auto risked = at_risk_.extract(key)) {
    HurtPod news = risked.mapped();
    HurtPod& known =
        history_.hurt.try_emplace(key, HurtPod{.workload = news.workload, .time = news.time}).first->second;
    news.harms &= ~known.harms;
    known.add(risked.mapped());
    measure_harm(context_.services.client.metrics(), {{key, news}});
  }
}

void Removals::note_harm_that_shows() {
  for (auto entry = at_risk_.begin(); entry != at_risk_.end();) {
    const std::string key = (entry++)->first;
    if (pods_.find(key) == nullptr) {
      note_harm(key);
    }
  }
}

void Removals::note_accepted(const Pod& pod, Method method) {
  const PodHistory& history = history_.pods[pod.uid];
  const bool is_forced = method == Method::Delete && !window_.skips_eviction;
  context_.services.client.metrics().add(is_forced ? metric::pods_forced : metric::pods_evicted);
  if (method == Method::Delete && window_.skips_eviction) {
    context_.log.info("Deleted a pod",
                      {{"pod", pod.full_name()}, {"grace", format_duration(history.of(Method::Delete).grace)}});
  } else if (method == Method::Delete) {
    const KubeEvent warning = deletion_event(pod, history, window_);
    context_.emit_event(warning);
    context_.services.reporter.record(reference_to(pod), warning);
  } else {
    context_.log.info(pod.deletion ? "Shortened a pod's grace period" : "Evicted a pod",
                      {{"pod", pod.full_name()}, {"grace", format_duration(history.eviction.grace)}});
  }
  if (!pod.deletion) {
    context_.services.reporter.pod_evicted(pod);
    if (const auto id = pod.finished ? std::nullopt : workload_id_of(pod);
        id && id->is_job() && history_.evicted_of_jobs.size() < max_workloads &&
        history_.evicted_of_jobs[*id].size() < max_remembered) {
      history_.evicted_of_jobs[*id].push_back(pod.name);
    }
  }
  if (history_.has_come_back(pod.created, window_.started) && !pod.deletion && !pod.owner_uid.empty()) {
    if (history_.comebacks.size() >= max_remembered) {
      history_.comebacks.clear();
    }
    ++history_.comebacks[pod.owner_uid];
  }
}

}  // namespace lifeboat::engine
