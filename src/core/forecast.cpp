#include "core/forecast.hpp"

#include <algorithm>
#include <functional>
#include <tuple>

#include "core/plan.hpp"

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

class Model {
 public:
  Model(const Node& node, const Survey& survey, const Policy& policy, Time now)
      : survey_(survey), policy_(policy), began_(now), now_(now), last_change_(now) {
    node_ = {.name = node.name, .created = node.created, .readiness = node.readiness};
    for (const Pod* pod : survey.pods_on(node.name)) {
      const Handling handling = handling_of(*pod, policy);
      Resident& resident = residents_[pod->full_name()] = {.pod = *pod, .fate = {.pod = pod, .order = handling.order}};
      resident.pod.created = std::min(pod->created, now - 1s);
      for (const Budget* budget : survey.budgets_of(*pod)) {
        resident.budgets.push_back(&budgets_.try_emplace({pod->namespace_name, budget->name}, *budget).first->second);
      }
      if (handling.treatment == Treatment::Stay) {
        resident.fate.end = Fate::End::Stays;
      } else if (pod->deletion) {
        resident.fate = {.pod = pod, .end = Fate::End::Evicted, .stopped_after = 0s, .grace = pod->deletion->grace};
        later(std::max(pod->deletion->due, now), [&resident] { resident.gone = true; });
      }
      if (const auto [count, is_new] = serving_.try_emplace(&survey.replicas_of(*pod)); is_new) {
        count->second =
            std::ranges::count_if(*count->first, [](const Pod* each) { return each->ready && !each->deletion; });
      }
    }
  }

  Forecast run(const ManualDrain& request) && {
    request_drain(node_, request, now_);
    Forecast result{.node_name = node_.name};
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
    for (auto& [name, resident] : residents_) {
      result.fates.push_back(std::move(resident.fate));
    }
    std::ranges::sort(result.fates, {}, [](const Fate& fate) {
      return std::tuple(fate.end == Fate::End::Stays, fate.stopped_after.value_or(Duration::max()), fate.order,
                        fate.pod->full_name());
    });
    return result;
  }

 private:
  struct Resident {
    Pod pod;
    Fate fate;
    std::vector<Budget*> budgets;
    bool has_replacement = false;
    bool gone = false;
  };

  Situation situation() {
    Workload workload{.history = &history_, .families = families_, .evacuated = other_nodes_};
    for (const auto& [name, resident] : residents_) {
      if (!resident.gone) {
        workload.pods.push_back(&resident.pod);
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
      residents_.at(blocker.pod).fate.why = blocker.why;
    }
    for (const auto& [pod, why] : next.pods.not_replaced) {
      residents_.at(pod).fate.why_not_replaced = why;
    }
    const std::size_t known = families_.size() + other_nodes_.size();
    std::ranges::for_each(next.pods.families, [this](const std::string& key) { learn_family(key); });
    for (const std::string& name : next.pods.other_nodes) {
      other_nodes_[name] = false;
    }
    for (const PodStep& step : next.pods.steps) {
      Resident& resident = residents_.at(step.pod->full_name());
      PodHistory& history = history_.pods[resident.pod.uid];
      history.budgets_seen = step.budgets_seen;
      Attempts& attempts = history.of(step.method);
      attempts.sent = now_;
      attempts.grace = grace_for(resident.pod, next.window, policy_, now_);
      attempts.finish(answer(resident, step, attempts.grace), "its budget refuses", now_);
    }
    return !next.pods.steps.empty() || known != families_.size() + other_nodes_.size();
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
    for (const auto& [name, resident] : residents_) {
      const auto moment = last_safe_moment(resident.pod, window, policy_);
      earliest.offer(resident.fate.end == Fate::End::Stuck && moment > now_ ? moment : std::nullopt);
    }
    return earliest.get().value_or(now_);
  }

  void learn_family(const std::string& key) {
    const auto member =
        std::ranges::find(residents_, key, [](const auto& each) { return family_key(each.second.pod); });
    if (families_.contains(key) || member == residents_.end()) {
      return;
    }
    Family& family = families_[key] = survey_.family_of(*member->second.fate.pod);
    for (const Pod*& replica : family.replicas) {
      if (const auto resident = residents_.find(replica->full_name()); resident != residents_.end()) {
        replica = &resident->second.pod;
      }
    }
  }

  Outcome answer(Resident& resident, const PodStep& step, Seconds grace) {
    Pod& pod = resident.pod;
    if (step.method == Method::Detach) {
      start_replacement(resident, now_);
      pod.detachment = {.hash = pod.labels.extract(std::string(hash_label)).mapped(),
                        .replica_set = pod.owner_name,
                        .since = now_,
                        .ready_to_keep = step.ready_to_keep};
      return Outcome::Accepted;
    }
    if (step.method == Method::Reattach) {
      pod.labels[std::string(hash_label)] = pod.detachment->hash;
      return Outcome::Accepted;
    }
    const auto& budgets = resident.budgets;
    const bool allowed =
        budgets.empty() || pod.pending || pod.finished || pod.deletion ||
        (budgets.size() == 1 && (budgets.front()->exempts(pod) || budgets.front()->disruptions_allowed > 0));
    resident.fate.refused_to_the_last = !allowed;
    if (step.method == Method::Evict && !allowed) {
      return Outcome::RefusedByBudget;
    }
    stop(resident, step.method, grace);
    return Outcome::Accepted;
  }

  void stop(Resident& resident, Method method, Seconds grace) {
    Pod& pod = resident.pod;
    Fate& fate = resident.fate;
    const Time from = pod.deletion ? pod.deletion->due - pod.deletion->grace : now_;
    const Time gone = pod.finished ? now_ : std::max(from + grace, now_);
    if (!pod.deletion) {
      fate.leaves_none_serving = pod.ready && count_ready(resident, -1) == 0;
      fate.end = pod.is_detached() && !fate.leaves_none_serving ? Fate::End::Replaced : Fate::End::Evicted;
      fate.end = method == Method::Delete ? Fate::End::Deleted : fate.end;
      fate.stopped_after = now_ - began_;
      // A StatefulSet's pod has a name that its replacement needs.
      start_replacement(resident, pod.owner_kind == "StatefulSet" ? gone : now_);
    }
    fate.grace = pod.finished ? 0s : grace;
    pod.deletion = {.due = gone, .grace = grace};
    later(gone, [&resident] { resident.gone = true; });
  }

  void start_replacement(Resident& resident, Time when) {
    const Pod& pod = resident.pod;
    if (pod.owner_kind.empty() || pod.from_daemon_set || !pod.ready || std::exchange(resident.has_replacement, true)) {
      return;
    }
    Pod& replacement = replacements_.emplace_back(pod);
    replacement.uid += "-replacement";
    replacement.node_name.clear();
    later(when + startup_of(*resident.fate.pod), [this, &resident, &replacement] {
      replacement.ready_since = now_;
      count_ready(resident, 1);
      if (const auto family = families_.find(family_key(replacement)); family != families_.end()) {
        family->second.replicas.push_back(&replacement);
      }
    });
  }

  // Returns how many of the workload's pods then serve.
  std::int64_t count_ready(const Resident& resident, std::int64_t change) {
    for (Budget* budget : resident.budgets) {
      const std::int64_t shortfall = std::max<std::int64_t>(budget->desired_healthy - budget->current_healthy, 0);
      budget->disruptions_allowed = std::max<std::int64_t>(budget->disruptions_allowed - shortfall + change, 0);
      budget->current_healthy += change;
      budget->status_is_current = true;
      budget->resource_version += '+';
    }
    return serving_.at(&survey_.replicas_of(*resident.fate.pod)) += change;
  }

  void later(Time when, std::function<void()> happening) { agenda_.emplace(when, std::move(happening)); }

  const Survey& survey_;
  const Policy& policy_;
  Time began_;
  Time now_;
  Time last_change_;
  Node node_;
  std::map<std::string, Resident> residents_;
  std::deque<Pod> replacements_;
  std::map<std::pair<std::string, std::string>, Budget> budgets_;
  std::map<const std::vector<const Pod*>*, std::int64_t> serving_;
  std::map<std::string, Family> families_;
  std::map<std::string, bool> other_nodes_;
  DrainHistory history_;
  std::multimap<Time, std::function<void()>> agenda_;
};

}  // namespace

Forecast forecast(const Node& node, const Survey& survey, const ManualDrain& request, const Policy& policy, Time now) {
  return Model(node, survey, policy, now).run(request);
}

}  // namespace lifeboat
