#include "engine/pods/drain.hpp"

#include <utility>

#include "core/base/find.hpp"
#include "core/report/events.hpp"

namespace lifeboat::engine {
namespace {

constexpr Duration pod_list_timeout = 1s;

}  // namespace

Drain::Drain(NodeContext& context)
    : context_(context),
      began_(context.services.loop.now()),
      pods_(context),
      list_check_(context, pods_),
      replacements_(context, pods_),
      removals_(context, pods_, list_check_, history_) {}

void Drain::describe(NodeSnapshot& snapshot) {
  list_check_.note(snapshot.node);
  history_.note_cordon(snapshot.node.unschedulable, context_.services.client.now());
  if (!pods_.is_ready()) {
    return;
  }
  removals_.note_harm_that_shows();
  PodSnapshot workload{.pods = pods_.all(),
                       .history = &history_,
                       .is_complete = list_check_.is_complete(),
                       .is_watch_behind = pods_.is_behind()};
  const bool is_first_look = !history_.tolerant_from_the_start;
  auto& tolerant = is_first_look ? history_.tolerant_from_the_start.emplace() : *history_.tolerant_from_the_start;
  std::vector<const Pod*> staying;
  for (const Pod* pod : workload.pods) {
    if (is_first_look && pod->tolerates_cordon) {
      tolerant.insert(pod->uid);
    }
    if (removals_.is_stuck_in_line(*pod)) {
      workload.stalled_namespaces.insert(pod->namespace_name);
    }
    if (volumes_ && !pod->finished &&
        (handling_of(*pod, window_.rules).treatment == Treatment::Stay ||
         has_come_on_purpose(*pod, window_.started, history_))) {
      staying.push_back(pod);
    }
  }
  for (const auto& [space, waiter] : budgets_) {
    if (window_.rules.only_reboots) {
      waiter.add_others_reservations(workload.reserved_elsewhere);
    }
    if (waiter.budgets().is_ready()) {
      workload.budgets[space] = waiter.covering(workload.pods);
    }
  }
  const Node* stored = context_.services.nodes.find(context_.node_name);
  workload.node_is_marked = stored != nullptr && stored->unschedulable && stored->is_being_drained();
  snapshot.workload = std::move(workload);
  snapshot.attached_volumes = volumes_ ? volumes_->unused_by(staying) : std::nullopt;
}

std::optional<Instant> Drain::pods_expected_by() const {
  const Instant now = context_.services.loop.now();
  const Instant limit = (pods_.awaits_shared_list() ? now : began_) + pod_list_timeout;
  return pods_.is_loading() && now < limit ? std::optional(limit) : std::nullopt;
}

void Drain::carry_out(const Plan& plan, bool evictions_may_go) {
  window_ = plan.window;
  pods_.set_deadline(plan.window.soonest_end);
  pods_.set_finished(plan.progress.finished.has_value());
  history_.max_pods = std::max(history_.max_pods, plan.pods.left.size());
  removals_.set_terms(plan.window, plan.is_ours() && !plan.holds_pods_back);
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
  replacements_.report(plan.pods);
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
    removals_.start(step);
  }
}

void Drain::watch_what_matters(const Plan& plan) {
  // While another has the node, that is for its record to say.
  if (plan.node.progress().finished) {
    // The budgets of pods that stay through a reboot count until it is over.
    if (plan.window.rules.only_reboots && !plan.pods.awaited_budgets.empty()) {
      await_budgets(plan);
    } else {
      budgets_.clear();
    }
    volumes_.reset();
    return;
  }
  await_budgets(plan);
  if (!volumes_ && plan.pods.all_terminating && plan.resolved.terms.rules.volume_detach_timeout > 0s) {
    volumes_.emplace(context_);
    context_.wake();
  }
}

void Drain::await_budgets(const Plan& plan) {
  for (const auto& [space, names] : plan.pods.awaited_budgets) {
    if (!budgets_.contains(space)) {
      budgets_.try_emplace(space, context_.services.caches.budgets(space), [this] { context_.wake(); });
      context_.wake();
    }
  }
  for (auto& entry : budgets_) {
    const std::string& space = entry.first;
    BudgetWatch::Waiter& waiter = entry.second;
    waiter.awaited = value_at(plan.pods.awaited_budgets, space);
    waiter.has_unready_pod = std::ranges::any_of(pods_.all(), [&](const Pod* pod) {
      return !pod->ready && !pod->deletion && !pod->finished && pod->namespace_name == space;
    });
    waiter.reserved = plan.pods.reserved;
    waiter.hears_all = !plan.is_ours() || !waiter.reserved.empty();
    waiter.due = plan.window.soonest_end.value_or(Time::max());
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
  if (blocked_ > 0 && !has_reported_blocked_) {
    has_reported_blocked_ = true;
    context_.emit_event(blocked_event(lifeboat::describe(plan.remaining)));
  }
  for (const Pod* pod : pods_.all()) {
    if (pod->annotations.empty()) {
      continue;
    }
    const std::string key = pod->full_name();
    const std::string annotation_error = handling_of(*pod, window_.rules).annotation_error;
    if (!annotation_error.empty() && reported_invalid_.insert(key).second) {
      context_.log.warn("Treating a pod as if it lacked an invalid annotation",
                        {{"pod", key}, {"error", annotation_error}});
    }
  }
}

void Drain::forget_departed_pods() {
  const auto has_departed = [this](const std::string& key) { return pods_.find(key) == nullptr; };
  std::erase_if(reported_blocked_, has_departed);
  std::erase_if(reported_invalid_, has_departed);
  std::set<std::string_view> present;
  for (const Pod* pod : pods_.all()) {
    present.insert(pod->uid);
  }
  std::erase_if(history_.pods,
                [&](const auto& entry) { return !present.contains(entry.first) && !entry.second.has_pending(); });
}

}  // namespace lifeboat::engine
