#include "core/forecast/forecast.hpp"

#include <algorithm>
#include <functional>
#include <tuple>

#include "core/stages/plan.hpp"

namespace lifeboat {
namespace {

constexpr Duration usual_startup = 10s;
// The engine goes on asking for good, so the model has to say when nothing more will come of it.
constexpr Duration stalemate = replacement_patience + 1min;
constexpr int most_rounds = 20'000;

Duration startup_of(const Pod& pod) {
  const Duration taken = pod.ready_since.value_or(Time{}) - pod.created;
  // Anything longer is more likely to be a later spell of readiness than the first.
  return taken >= 0s && taken <= 2min ? std::max<Duration>(taken, 1s) : usual_startup;
}

bool has_stored_terms(const Node& node) { return node.terms() != nullptr && !node.terms()->causes.empty(); }

// Of what is stored, only the terms carry over. A notice outside them would be settled by this process's flags, and
// another's claim would make the model stand by.
Node starting_point(const Node& node) {
  if (!has_stored_terms(node)) {
    return {.name = node.name, .created = node.created, .readiness = node.readiness};
  }
  Node start = node;
  std::erase_if(start.notices, [&](const Notice& each) { return node.terms()->find_cause(each.name) == nullptr; });
  start.record->claim.reset();
  return start;
}

class Model {
 public:
  Model(const Node& node, const ClusterSnapshot& cluster, const Policy& policy, Time now)
      : cluster_(cluster), policy_(policy), began_(now), now_(now), last_change_(now) {
    node_ = starting_point(node);
    const PodRules rules{.by_selector =
                             node_.terms() != nullptr ? node_.terms()->rules.by_selector : std::vector<PodRule>{}};
    for (const Pod* pod : cluster.pods_on(node.name)) {
      const Handling handling = handling_of(*pod, rules);
      ModelPod& modelled = pods_[pod->full_name()] = {.pod = *pod, .fate = {.pod = pod, .order = handling.order}};
      modelled.pod.created = std::min(pod->created, now - 1s);
      for (const Budget* budget : cluster.budgets_of(*pod)) {
        modelled.budgets.push_back(&budgets_.try_emplace({pod->namespace_name, budget->name}, *budget).first->second);
      }
      if (handling.treatment == Treatment::Stay) {
        modelled.fate.end = PodFate::End::Stays;
      } else if (pod->deletion) {
        modelled.fate = {.pod = pod, .end = PodFate::End::Evicted, .stopped_after = 0s, .grace = pod->deletion->grace};
        later(std::max(pod->deletion->due, now), [&modelled] { modelled.gone = true; });
      }
      if (const auto [count, is_new] = serving_.try_emplace(&cluster.replicas_of(*pod)); is_new) {
        count->second =
            std::ranges::count_if(*count->first, [](const Pod* each) { return each->ready && !each->deletion; });
      }
    }
  }

  Forecast run(const ManualDrain& request) && {
    Forecast result{.node_name = node_.name, .has_stored_terms = has_stored_terms(node_)};
    request_drain(node_, request, now_);
    for (int round = 0; round < most_rounds; ++round) {
      const Plan next = plan(situation(), policy_, now_);
      node_ = next.node;
      if (next.pods.all_gone) {
        result.drained_after = now_ - began_;
        break;
      }
      if (!carry_out(next) && !move_on(next)) {
        break;
      }
    }
    for (auto& [name, modelled] : pods_) {
      result.fates.push_back(std::move(modelled.fate));
    }
    std::ranges::sort(result.fates, {}, [](const PodFate& fate) {
      return std::tuple(fate.end == PodFate::End::Stays, fate.stopped_after.value_or(Duration::max()), fate.order,
                        fate.pod->full_name());
    });
    return result;
  }

 private:
  struct ModelPod {
    Pod pod;
    PodFate fate;
    std::vector<Budget*> budgets;
    bool has_replacement = false;
    bool gone = false;
  };

  Situation situation() {
    Workload workload{.history = &history_, .deployments = deployments_, .evacuated = other_nodes_};
    for (const auto& [name, modelled] : pods_) {
      if (!modelled.gone) {
        workload.pods.push_back(&modelled.pod);
      }
    }
    for (const auto& [key, budget] : budgets_) {
      workload.budgets[key.first].push_back(&budget);
    }
    return {.node = node_, .progress = node_.progress(), .workload = std::move(workload), .attached_volumes = {{}}};
  }

  // Returns whether anything was done, which calls for a new plan at the same moment.
  bool carry_out(const Plan& next) {
    for (const Blocker& blocker : next.pods.blockers) {
      pods_.at(blocker.pod).fate.why = blocker.why;
    }
    for (const auto& [pod, why] : next.pods.not_replaced) {
      pods_.at(pod).fate.why_not_replaced = why;
    }
    const std::size_t known = deployments_.size() + other_nodes_.size();
    std::ranges::for_each(next.pods.deployments, [this](const std::string& key) { learn_deployment(key); });
    for (const std::string& name : next.pods.other_nodes) {
      other_nodes_[name] = false;
    }
    for (const PodStep& step : next.pods.steps) {
      ModelPod& modelled = pods_.at(step.pod->full_name());
      PodHistory& history = history_.pods[modelled.pod.uid];
      history.budgets_seen = step.budgets_seen;
      Attempts& attempts = history.of(step.method);
      attempts.send(grace_for(modelled.pod, next.window, now_), now_);
      attempts.finish(answer(modelled, step, attempts.grace), "its budget refuses", now_);
    }
    return !next.pods.steps.empty() || known != deployments_.size() + other_nodes_.size();
  }

  bool move_on(const Plan& next) {
    Earliest earliest;
    earliest.offer(next.look_again);
    earliest.offer(agenda_.empty() ? std::nullopt : std::optional(agenda_.begin()->first));
    const Time horizon = next.window.deadline.value_or(agenda_.empty() ? last_change_ + stalemate : Time::max());
    // A deadline that is days away need not be reached in steps of one retry.
    const bool idle = agenda_.empty() && now_ > last_change_ + stalemate;
    if (!earliest.get() || *earliest.get() > horizon) {
      return false;
    }
    now_ = std::max(*earliest.get(), idle ? next_last_safe_moment(next.window) : now_);
    while (!agenda_.empty() && agenda_.begin()->first <= now_) {
      agenda_.extract(agenda_.begin()).mapped()();
      last_change_ = now_;
    }
    return true;
  }

  [[nodiscard]] Time next_last_safe_moment(const Window& window) const {
    Earliest earliest;
    for (const auto& [name, modelled] : pods_) {
      for (const auto& moment : {end_of_tier_wait(modelled.pod, window), last_safe_moment(modelled.pod, window)}) {
        earliest.offer(modelled.fate.end == PodFate::End::Stuck && moment > now_ ? moment : std::nullopt);
      }
    }
    return earliest.get().value_or(now_);
  }

  void learn_deployment(const std::string& key) {
    const auto tracked =
        std::ranges::find(pods_, key, [](const auto& each) { return replica_set_key(each.second.pod); });
    if (deployments_.contains(key) || tracked == pods_.end()) {
      return;
    }
    DeploymentView& view = deployments_[key] = cluster_.deployment_view_of(*tracked->second.fate.pod);
    for (const Pod*& replica : view.replicas) {
      if (const auto modelled = pods_.find(replica->full_name()); modelled != pods_.end()) {
        replica = &modelled->second.pod;
      }
    }
  }

  Outcome answer(ModelPod& modelled, const PodStep& step, Seconds grace) {
    Pod& pod = modelled.pod;
    if (step.method == Method::Detach) {
      start_replacement(modelled, now_);
      pod.detachment = Detachment{.hash = std::string(*pod.labels.find(hash_label)),
                                  .replica_set = pod.owner_name,
                                  .since = now_,
                                  .ready_to_keep = step.ready_to_keep};
      pod.labels.remove(hash_label);
      return Outcome::Accepted;
    }
    if (step.method == Method::Reattach) {
      pod.labels.add(hash_label, pod.detachment->hash);
      return Outcome::Accepted;
    }
    const auto& budgets = modelled.budgets;
    const bool allowed =
        budgets.empty() || pod.pending || pod.finished || pod.deletion ||
        (budgets.size() == 1 && (budgets.front()->exempts(pod) || budgets.front()->disruptions_allowed > 0));
    modelled.fate.refused_to_the_last = !allowed;
    if (step.method == Method::Evict && !allowed) {
      return Outcome::RefusedByBudget;
    }
    stop(modelled, step.method, grace);
    return Outcome::Accepted;
  }

  void stop(ModelPod& modelled, Method method, Seconds grace) {
    Pod& pod = modelled.pod;
    PodFate& fate = modelled.fate;
    const Time from = pod.deletion ? pod.deletion->due - pod.deletion->grace : now_;
    const Time gone = pod.finished ? now_ : std::max(from + grace, now_);
    if (!pod.deletion) {
      fate.leaves_none_serving = pod.ready && count_ready(modelled, -1) == 0;
      fate.end = pod.is_detached() && !fate.leaves_none_serving ? PodFate::End::Replaced : PodFate::End::Evicted;
      fate.end = method == Method::Delete ? PodFate::End::Deleted : fate.end;
      fate.stopped_after = now_ - began_;
      // A StatefulSet's pod has a name that its replacement needs.
      start_replacement(modelled, pod.owner_kind == "StatefulSet" ? gone : now_);
    }
    fate.grace = pod.finished ? 0s : grace;
    pod.deletion = {.due = gone, .grace = grace};
    later(gone, [&modelled] { modelled.gone = true; });
  }

  void start_replacement(ModelPod& modelled, Time when) {
    const Pod& pod = modelled.pod;
    if (pod.owner_kind.empty() || pod.from_daemon_set || !pod.ready || modelled.has_replacement) {
      return;
    }
    modelled.has_replacement = true;
    Pod& replacement = replacements_.emplace_back(pod);
    replacement.uid += "-replacement";
    replacement.node_name.clear();
    later(when + startup_of(*modelled.fate.pod), [this, &modelled, &replacement] {
      replacement.ready_since = now_;
      count_ready(modelled, 1);
      if (const auto view = deployments_.find(replica_set_key(replacement)); view != deployments_.end()) {
        view->second.replicas.push_back(&replacement);
      }
    });
  }

  // Returns how many of the workload's pods then serve.
  std::int64_t count_ready(const ModelPod& modelled, std::int64_t change) {
    for (Budget* budget : modelled.budgets) {
      const std::int64_t shortfall = std::max<std::int64_t>(budget->desired_healthy - budget->current_healthy, 0);
      budget->disruptions_allowed = std::max<std::int64_t>(budget->disruptions_allowed - shortfall + change, 0);
      budget->current_healthy += change;
      budget->status_is_current = true;
      budget->resource_version += '+';
    }
    return serving_.at(&cluster_.replicas_of(*modelled.fate.pod)) += change;
  }

  void later(Time when, std::function<void()> happening) { agenda_.emplace(when, std::move(happening)); }

  const ClusterSnapshot& cluster_;
  const Policy& policy_;
  Time began_;
  Time now_;
  Time last_change_;
  Node node_;
  std::map<std::string, ModelPod> pods_;
  std::deque<Pod> replacements_;
  std::map<std::pair<std::string, std::string>, Budget> budgets_;
  std::map<const std::vector<const Pod*>*, std::int64_t> serving_;
  std::map<std::string, DeploymentView> deployments_;
  std::map<std::string, bool> other_nodes_;
  DrainHistory history_;
  std::multimap<Time, std::function<void()>> agenda_;
};

}  // namespace

Forecast forecast(const Node& node, const ClusterSnapshot& cluster, const ManualDrain& request, const Policy& policy,
                  Time now) {
  return Model(node, cluster, policy, now).run(request);
}

}  // namespace lifeboat
