#include "core/forecast/model_drain.hpp"

#include <algorithm>

#include "core/pods/rule_matching.hpp"

namespace lifeboat {
namespace {

// The engine goes on asking for good, so the model has to say when nothing more will come of it.
constexpr Duration stalemate = 11min;

bool has_stored_terms(const Node& node) { return node.terms() != nullptr && !node.terms()->causes.empty(); }

// Of what is stored, only the terms carry over. A notice outside them would be settled by this process's flags, and
// another's claim would make the model stand by.
Node starting_point(const Node& node) {
  if (!has_stored_terms(node)) {
    return {.name = node.name, .created = node.created, .labels = node.labels, .readiness = node.readiness};
  }
  Node start = node;
  std::erase_if(start.notices, [&](const Notice& each) { return node.terms()->find_cause(each.name) == nullptr; });
  start.record->claim.reset();
  return start;
}

Room room_for(const Placement& placement) {
  return {.state = placement.kind == Placement::Kind::NoRoom ? Room::State::Lacking : Room::State::Made,
          .why = placement.why};
}

}  // namespace

ModelDrain::ModelDrain(const Node& node, const ForecastRequest& request, ModelCluster& cluster)
    : forecast{.node_name = node.name, .readiness = node.readiness, .has_stored_terms = has_stored_terms(node)},
      cluster_(&cluster),
      policy_(request.policy),
      settle_timeout_(request.policy.rules.settle_timeout),
      time_away_(request.time_away),
      began_(cluster.now()),
      node_(starting_point(node)),
      rehearses_cloud_notice_(request.is_cloud_notice) {
  // The model knows its workloads without counting them.
  ManualDrain drain = request.drain;
  drain.notice.settle_timeout = 0s;
  request_drain(node_, drain, began_);
  PodRules rules = plan(snapshot(), policy_, began_).window.rules;
  const std::vector<ModelPod*> found = cluster.cordon(node.name);
  if (const auto all = list_of(cluster.snapshot().drain_rules)) {
    std::erase_if(rules.by_selector, [](const PodRule& each) { return each.source == PodRule::Source::DrainRule; });
    const auto own = narrow_rules(*all, collect(found, [](const ModelPod* each) { return each->original; }));
    rules.by_selector.insert(rules.by_selector.begin(), own.begin(), own.end());
  }
  for (ModelPod* modelled : found) {
    take_on(*modelled, rules);
  }
  present_ = collect(pods_, [](auto& entry) { return &entry.second; });
}

ModelDrain::~ModelDrain() {
  for (const auto& [name, entry] : pods_) {
    entry.modelled->whole.reset();
  }
}

void ModelDrain::take_on(ModelPod& modelled, const PodRules& rules) {
  Pod& pod = modelled.pod();
  pod.created = std::min(pod.created, began_ - 1s);
  Entry& entry = pods_[pod.full_name()];
  entry = {.modelled = &modelled,
           .workload = workload_id_of(pod),
           .budgets = cluster_->budgets_of(*modelled.original),
           .pod_forecast = modelled.pod_forecast};
  if (entry.workload) {
    not_wanted_.emplace(*entry.workload, &entry);
  }
  if (modelled.generation > 0) {
    entry.own_fate = std::make_unique<PodForecast>();
    entry.pod_forecast = entry.own_fate.get();
    ++forecast.newcomers;
  } else {
    pods.push_back(entry.pod_forecast);
  }
  const Handling handling = handling_of(pod, rules);
  entry.pod_forecast->order = handling.order;
  entry.pod_forecast->rule = handling.rule;
  entry.pod_forecast->stays_through_reboot = handling.stays_through_reboot;
  if (handling.treatment == Treatment::Stay) {
    entry.pod_forecast->end = PodForecast::End::Stays;
  } else if (pod.deletion) {
    *entry.pod_forecast = {
        .pod = modelled.original, .end = PodForecast::End::Evicted, .stopped_after = 0s, .grace = pod.deletion->grace};
    cluster_->stop(modelled, std::max(pod.deletion->due, began_));
  } else if (pod.ready && settling_id_of(pod)) {
    ready_before_.try_emplace(modelled.workload, modelled.workload->ready);
  }
}

std::uint64_t ModelDrain::changes() const {
  std::uint64_t sum = 0;
  for (const Entry* entry : present_) {
    const ModelPod& modelled = *entry->modelled;
    sum += modelled.is_gone ? 1 : 0;
    if (!modelled.is_stopping &&
        (entry->pod_forecast->end != PodForecast::End::Stays || entry->pod_forecast->stays_through_reboot)) {
      sum += (modelled.workload->changes << 16U);
      for (const Budget* budget : entry->budgets) {
        sum += std::hash<std::string>()(budget->resource_version);
      }
    }
  }
  return sum;
}

// A plan waits for the last pod of a tier to be gone, and has no use for those that will be gone before it.
void ModelDrain::drop_pods_that_decide_nothing() {
  const auto is_stopped = [](const Entry* each) {
    return each->pod_forecast->stopped_after && !each->modelled->original->deletion;
  };
  std::erase_if(present_, [](const Entry* each) { return each->modelled->is_gone; });
  std::map<std::int64_t, const Entry*> last_of_tier;
  for (const Entry* each : present_) {
    if (is_stopped(each)) {
      const Entry*& last = last_of_tier.try_emplace(each->pod_forecast->order, each).first->second;
      last = each->modelled->pod().deletion->due > last->modelled->pod().deletion->due ? each : last;
    }
  }
  std::erase_if(present_, [&](const Entry* each) {
    return is_stopped(each) && last_of_tier.at(each->pod_forecast->order) != each;
  });
}

NodeSnapshot ModelDrain::snapshot() {
  PodSnapshot workload{.history = &history_, .views_have_counts = true, .rooms = rooms_};
  Surroundings around{.is_draining = [this](const std::string& name) { return cluster_->is_cordoned(name); },
                      .has_autoscaler = false};
  for (const Entry* each : present_) {
    const Entry& entry = *each;
    const Pod& pod = entry.modelled->pod();
    workload.pods.push_back(&pod);
    if (pod.deletion) {
      continue;
    }
    std::vector<const Budget*>& of_namespace = workload.budgets[pod.namespace_name];
    std::ranges::copy_if(entry.budgets, std::back_inserter(of_namespace),
                         [&](const Budget* budget) { return std::ranges::count(of_namespace, budget) == 0; });
    if (entry.is_workload_wanted) {
      if (const auto [view, is_new] = around.workloads.try_emplace(*entry.workload); is_new) {
        view->second = cluster_->view_of(*entry.modelled);
      }
    }
  }
  return {.node = node_,
          .progress = node_.progress(),
          .workload = std::move(workload),
          .attached_volumes = {{}},
          .constraints = Constraints{.drain_rules = list_of(cluster_->snapshot().drain_rules)},
          .surroundings = std::move(around),
          .rehearses_cloud_notice = rehearses_cloud_notice_};
}

bool ModelDrain::is_due() const {
  return !forecast.drained_after &&
         (requeue_time_.value_or(Time::max()) <= cluster_->now() || changes() != changes_seen_);
}

bool ModelDrain::plan_once() {
  const Time now = cluster_->now();
  drop_pods_that_decide_nothing();
  Plan next = plan(snapshot(), policy_, now);
  std::swap(node_, next.node);
  window_ = next.window;
  requeue_time_ = next.requeue_time;
  if (next.pods.all_gone) {
    forecast.drained_after = now - began_;
    return false;
  }
  const bool has_acted = carry_out(next);
  changes_seen_ = has_acted ? std::nullopt : std::optional(changes());
  return has_acted;
}

void ModelDrain::end_moment() {
  const Time now = cluster_->now();
  if (forecast.drained_after) {
    settle();
  } else {
    is_over_ = window_.deadline.value_or(Time::max()) < now || (!cluster_->next_change() && !next_look());
  }
}

void ModelDrain::settle() {
  const Duration age = cluster_->now() - began_;
  const Duration since = *forecast.drained_after + time_away_.value_or(0s);
  if (age < since) {
    return;
  }
  if (time_away_ && !is_back_) {
    is_back_ = true;
    std::vector<ModelPod*> modelled;
    std::ranges::transform(pods_, std::back_inserter(modelled),
                           [](const auto& entry) { return entry.second.modelled; });
    cluster_->uncordon(forecast.node_name, modelled);
  }
  if (settle_timeout_ == 0s ||
      std::ranges::all_of(ready_before_, [](const auto& entry) { return entry.first->ready >= entry.second; })) {
    forecast.settled_after = age;
  }
  is_over_ = forecast.settled_after || age >= since + settle_timeout_;
}

std::optional<Time> ModelDrain::next_look() const {
  if (forecast.drained_after) {
    const Time back = began_ + *forecast.drained_after + time_away_.value_or(0s);
    return back > cluster_->now() ? back : back + settle_timeout_;
  }
  const bool is_quiet = !cluster_->next_change();
  const Time horizon = window_.deadline.value_or(is_quiet ? cluster_->last_change() + stalemate : Time::max());
  if (!requeue_time_ || *requeue_time_ > horizon) {
    return std::nullopt;
  }
  // A deadline that is days away need not be reached in steps of one retry.
  const bool is_idle = is_quiet && cluster_->now() > cluster_->last_change() + stalemate;
  return is_idle ? std::max(*requeue_time_, next_last_safe_moment()) : *requeue_time_;
}

Time ModelDrain::next_last_safe_moment() const {
  Earliest earliest;
  for (const auto& [name, entry] : pods_) {
    const Pod& pod = entry.modelled->pod();
    for (const auto& time : {end_of_tier_wait(pod, window_), last_safe_moment(pod, window_)}) {
      earliest.offer(entry.pod_forecast->end == PodForecast::End::Stuck && time > cluster_->now() ? time
                                                                                                  : std::nullopt);
    }
  }
  return earliest.get().value_or(cluster_->now());
}

// Returns whether anything was done.
bool ModelDrain::carry_out(const Plan& next) {
  for (const Blocker& blocker : next.pods.blockers) {
    pods_.at(blocker.pod).pod_forecast->why = blocker.why;
  }
  for (const auto& [pod, why] : next.pods.not_replaced) {
    pods_.at(pod).pod_forecast->why_not_replaced = why;
  }
  const auto known = [this] { return std::pair(not_wanted_.size(), rooms_.size()); };
  const auto known_before = known();
  for (const auto& [id, detail] : next.pods.workloads) {
    while (const auto entry = not_wanted_.extract(id)) {
      entry.mapped()->is_workload_wanted = true;
    }
  }
  for (const Pod* pod : next.pods.needing_room) {
    if (!rooms_.contains(pod->uid)) {
      rooms_[pod->uid] = room_for(cluster_->reserve_room(*pods_.at(pod->full_name()).modelled));
    }
  }
  for (const PodStep& step : next.pods.steps) {
    PodHistory& history = history_.pods[step.pod->uid];
    history.budgets_seen = step.budgets_seen;
    Attempts& attempts = history.of(step.method);
    attempts.send(grace_for(*step.pod, next.window, cluster_->now()), cluster_->now());
    attempts.finish(answer(pods_.at(step.pod->full_name()), step, attempts.grace), "its budget refuses",
                    cluster_->now());
  }
  return !next.pods.steps.empty() || next.pods.awaits_record || known() != known_before;
}

Outcome ModelDrain::answer(Entry& entry, const PodStep& step, Seconds grace) {
  Pod& pod = entry.modelled->pod();
  if (step.method == Method::Detach) {
    cluster_->detach(*entry.modelled);
    pod.detachment = Detachment{.hash = std::string(*pod.labels.find(hash_label)),
                                .replica_set = pod.owner_name,
                                .since = cluster_->now(),
                                .ready_to_keep = step.ready_to_keep};
    pod.labels.remove(hash_label);
    return Outcome::Accepted;
  }
  if (step.method == Method::Reattach) {
    pod.labels.add(hash_label, pod.detachment->hash);
    cluster_->reattach(*entry.modelled);
    entry.pod_forecast->why_not_replaced = step.why;
    return Outcome::Accepted;
  }
  const auto& budgets = entry.budgets;
  const bool allowed =
      budgets.empty() || pod.pending || pod.finished || pod.deletion ||
      (budgets.size() == 1 && (budgets.front()->exempts(pod) || budgets.front()->disruptions_allowed > 0));
  entry.pod_forecast->refused_to_the_last = !allowed;
  entry.pod_forecast->is_never_evicted = step.method == Method::Delete && !history_.pods[pod.uid].eviction.outcome;
  if (step.method == Method::Evict && !allowed) {
    return Outcome::RefusedByBudget;
  }
  entry.modelled->pod_forecast->hurt.add(
      harm_of_removal(pod, step.method, grace, history_.pods[pod.uid], window_, cluster_->now()));
  if (!pod.gang.empty() && pod.is_living()) {
    entry.modelled->pod_forecast->stopped_in_turns.insert(began_);
  }
  stop(entry, step.method, grace);
  return Outcome::Accepted;
}

void ModelDrain::stop(Entry& entry, Method method, Seconds grace) {
  const Time now = cluster_->now();
  Pod& pod = entry.modelled->pod();
  PodForecast& pod_forecast = *entry.pod_forecast;
  const Time from = pod.deletion ? pod.deletion->due - pod.deletion->grace : now;
  const Time gone = pod.finished ? now : std::max(from + grace, now);
  if (!pod.deletion) {
    const ModelPod* replacement = entry.modelled->replacement;
    pod_forecast.end =
        pod.is_detached() && (replacement != nullptr ? replacement->is_ready : entry.modelled->original->is_detached())
            ? PodForecast::End::Replaced
            : PodForecast::End::Evicted;
    if (method == Method::Delete) {
      pod_forecast.end = PodForecast::End::Deleted;
    }
    pod_forecast.stopped_after = now - began_;
  }
  pod_forecast.grace = pod.finished ? 0s : grace;
  pod.deletion = {.due = gone, .grace = grace};
  cluster_->stop(*entry.modelled, gone);
}

}  // namespace lifeboat
