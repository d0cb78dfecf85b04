#include "engine/steps/step_runner.hpp"

#include "core/base/find.hpp"
#include "core/operation/operation_change.hpp"
#include "store/objects.hpp"

namespace lifeboat::engine {
namespace {

constexpr Duration life_of_check = 5s;
constexpr Duration time_for_call_to_show = 2s;

}  // namespace

StepRunner::PodWatch::PodWatch(const Services& services, const std::string& node_name,
                               const std::function<void()>& on_change)
    : pods(services.client, services.caches.log(), store::pods_on(node_name), store::decode_pod),
      subscription(pods.subscribe([on_change](const Pod* changed) {
        if (changed == nullptr || changed->from_daemon_set || changed->mirror) {
          on_change();
        }
      })) {}

void StepRunner::follow_pods(const Node& node, const Operation* operation, RequeueClock& clock) {
  const bool is_needed =
      operation != nullptr && node.readiness != Readiness::Unreachable &&
      (operation->is_at_steps() || (operation->phase == Operation::Phase::Draining &&
                                    (operation->surges || fleet_.drain_state(node.name).allows_termination())));
  Entry* entry = is_needed ? entry_for(node) : find_value(entries_, node.name);
  if (entry == nullptr) {
    return;
  }
  if (!is_needed) {
    entry->pod_watch.reset();
    return;
  }
  if (!entry->pod_watch) {
    entry->pod_watch = std::make_unique<PodWatch>(services_, node.name, on_change_);
  }
  if (!entry->pod_watch->pods.is_current()) {
    clock.requeue_after(1s);
  }
}

// Null while the tasks for a namesake of the Node are running.
StepRunner::Entry* StepRunner::entry_for(const Node& node) {
  Entry& entry = entries_[node.name];
  if (entry.node_uid != node.uid && entry.tasks == 0) {
    entry = {.node_uid = node.uid};
  }
  return entry.node_uid == node.uid ? &entry : nullptr;
}

StepStatus StepRunner::status_of(const Node& node, const Operation* operation, Time responsible_since) const {
  StepStatus status{.responsible_since = responsible_since};
  const Entry* entry = find_value(entries_, node.name);
  if (entry != nullptr && entry->node_uid == node.uid) {
    status.check = entry->check.answer ? &*entry->check.answer : nullptr;
    status.lacks_reboot_job = entry->check.lacks_reboot_job;
    if (entry->pod_watch && entry->pod_watch->pods.is_current()) {
      status.pods = entry->pod_watch->pods.pointers();
    }
  }
  if (operation == nullptr || !operation->step || !(operation->is_at_steps() || operation->is_repair())) {
    return status;
  }
  const StepAttempt& step = *operation->step;
  status.object = providers_.step_object_of(node);
  status.is_repeatable = !step.traits().reboots || !providers_.owner_of(node).can_take(step.kind);
  if (step.began < responsible_since) {
    status.maybe_requested = responsible_since;
  }
  if (entry != nullptr && entry->call.attempt == attempt_of(node)) {
    status.was_taken = entry->call.state == Call::State::Taken;
    status.maybe_requested = std::max(status.maybe_requested, entry->call.unanswered);
    status.error = step.is_taken ? "" : entry->call.error;
  }
  return status;
}

bool StepRunner::is_calling(const std::string& node_name) const {
  const Entry* entry = find_value(entries_, node_name);
  return entry != nullptr && entry->call.state == Call::State::Calling;
}

void StepRunner::keep_only(const std::set<std::string>& node_names) {
  std::erase_if(entries_, [&](const auto& each) { return each.second.tasks == 0 && !node_names.contains(each.first); });
}

const StepCheck* StepRunner::check(std::vector<StepRequest> requests, RequeueClock& clock) {
  const StepRequest& first = requests.front();
  const std::string key = fmt::format("{} {} {}", first.policy_uid, first.generation, first.step.name());
  Entry* entry = entry_for(first.node);
  if (entry == nullptr || (entry->check.is_running && entry->check.key != key)) {
    return nullptr;
  }
  Check& known = entry->check;
  if (known.key != key) {
    known = {.key = key, .lacks_reboot_job = known.lacks_reboot_job};
  }
  if (const Instant now = services_.loop.now(); known.answer && now < known.expires) {
    clock.requeue_after(std::chrono::ceil<Duration>(known.expires - now));
    return &*known.answer;
  }
  if (!std::exchange(known.is_running, true)) {
    ++entry->tasks;
    tasks_.spawn(run_check(std::move(requests), *entry));
  }
  return known.answer && known.answer->hold ? &*known.answer : nullptr;
}

Task<StepCheck> StepRunner::confirm(StepRequest request) {
  const Ownership owner = providers_.owner_of(request.node);
  StepProvider* provider = providers_.of(request.step, owner);
  if (owner.guard) {
    co_return StepCheck{.hold = owner.guard, .is_transient = true};
  }
  if (provider == nullptr) {
    co_return StepCheck{.hold = hold_if_unreadable(owner.obstacle.empty() ? "nothing would re-create " + owner.machine
                                                                          : owner.obstacle)};
  }
  try {
    co_return co_await provider->confirm(request);
  } catch (const std::exception& failure) {
    services_.loop.on_task_failure("node/" + request.node.name, failure);
    co_return StepCheck{.hold = Hold{HoldReason::StepFailing, failure.what()}, .is_transient = true};
  }
}

Task<> StepRunner::run_check(std::vector<StepRequest> requests, Entry& entry) {
  StepCheck answer;
  for (auto request = requests.begin(); request != requests.end() && !answer.hold; ++request) {
    answer = co_await confirm(*request);
    answer.step = request->step.name();
    if (traits_of(request->step.kind).reboots) {
      entry.check.lacks_reboot_job = answer.lacks_reboot_job;
    }
  }
  entry.check.expires = services_.loop.now() + (answer.hold ? entry.check.pauses.next(services_.loop) : life_of_check);
  entry.check.answer = std::move(answer);
  entry.check.is_running = false;
  --entry.tasks;
  on_change_();
}

void StepRunner::take(StepRequest request, Replan replan) {
  Entry* entry = entry_for(request.node);
  if (entry == nullptr || entry->tasks > 0 ||
      !services_.effects.permit("take a step", {{"node_name", request.node.name}, {"step", request.step.name()}})) {
    return;
  }
  if (const std::string attempt = attempt_of(request.node); entry->call.attempt != attempt) {
    entry->call = {.attempt = attempt};
  }
  if (entry->call.state == Call::State::Idle) {
    entry->call.state = Call::State::Busy;
    ++entry->tasks;
    tasks_.spawn(run_call(std::move(request), std::move(replan), *entry));
  }
}

Task<> StepRunner::run_call(StepRequest request, Replan replan, Entry& entry) {
  Loop& loop = services_.loop;
  Call& call = entry.call;
  const std::string node_name = request.node.name;
  Result<> called;
  try {
    called = co_await confirm_and_call(std::move(request), std::move(replan), entry);
  } catch (const std::exception& failure) {
    loop.on_task_failure("node/" + node_name, failure);
    called = fail("{}", failure.what());
  }
  call.error = called ? "" : called.error().message;
  if (!called && called.error().may_have_taken_effect) {
    call.unanswered = services_.client.now();
  }
  if (!called || entry.check.answer.value_or(StepCheck{}).hold) {
    const Instant again = loop.now() + call.pauses.next(loop);
    // A call that has failed may have taken effect all the same, which is given a moment to show.
    if (call.state == Call::State::Calling) {
      co_await loop.sleep_until(std::min(again, loop.now() + time_for_call_to_show));
    }
    call.state = Call::State::Busy;
    on_change_();
    co_await loop.sleep_until(again);
  }
  call.state = call.state == Call::State::Calling ? Call::State::Taken : Call::State::Idle;
  --entry.tasks;
  on_change_();
}

Task<Result<>> StepRunner::confirm_and_call(StepRequest request, Replan replan, Entry& entry) {
  // What cannot be undone rests on all the other nodes too.
  if (traits_of(request.step.kind).terminates) {
    co_await fleet_.catch_up().reach(services_.loop.now());
  }
  const StepProvider* confirmed = providers_.of(request.step, providers_.owner_of(request.node));
  ++entry.tasks;
  co_await run_check(std::vector{request}, entry);
  if (entry.check.answer->hold) {
    co_return {};  // A hold is no failure: the next plan reads it.
  }
  const auto pauses = services_.caches.pauses();
  CO_RETURN_IF_ERROR(co_await pauses->confirm_none_covers(request.node.labels, services_.client.now()));
  CO_RETURN_IF_ERROR(co_await fleet_.refresh(request.node.name));
  // From here to the call there is no wait.
  const std::optional<Decision> decision = replan();
  if (!decision || attempt_of(decision->request.node) != entry.call.attempt) {
    co_return {};
  }
  const Ownership owner = providers_.owner_of(decision->request.node);
  StepProvider* provider = providers_.of(decision->request.step, owner);
  if (provider == nullptr || provider != confirmed || owner.guard) {
    co_return fail("the node's owner has changed");
  }
  entry.call.state = Call::State::Calling;
  const auto called = co_await provider->take_step(decision->request);
  if (called) {
    decision->on_taken();
  }
  co_return called;
}

}  // namespace lifeboat::engine
