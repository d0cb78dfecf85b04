#include "core/pods/pod_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include "core/base/assert.hpp"
#include "core/pods/reboot_budgets.hpp"
#include "core/pods/refusal.hpp"
#include "core/pods/removal.hpp"

namespace lifeboat {
namespace {

// How long a pod may outstay its grace period before it is named as a blocker.
constexpr Duration stopping_timeout = 10s;
// A kubelet that is not Ready may never kill a pod, or never say so.
constexpr Seconds not_ready_timeout = 1min;
// An owner that names the node needs no toleration. This often, it is no accident.
constexpr int max_comebacks = 3;

class PodPlanner {
 public:
  PodPlanner(const Node& node, const PodSnapshot& workload, const EvictionWindow& window, RequeueClock& clock)
      : node_(node),
        workload_(workload),
        window_(window),
        clock_(clock),
        removals_(window, workload.stalled_namespaces, clock) {}

  PodPlan plan() && {
    std::vector<PodInputs> living;
    std::vector<PodInputs> rebooted;
    bool tidying = false;
    for (const Pod* pod : workload_.pods) {
      PodInputs subject = subject_of(*pod);
      if (subject.handling.treatment == Treatment::Stay && pod->is_detached() && !pod->deletion) {
        relabel(subject, {.move = Replacement::Move::Reattach, .why = "it is to stay"});
      }
      if (subject.handling.stays_through_reboot) {
        rebooted.push_back(std::move(subject));
        continue;
      }
      if (subject.handling.treatment == Treatment::Stay || is_as_good_as_gone(*pod, node_, window_.skip_wait, clock_)) {
        continue;
      }
      if (has_come_on_purpose(*pod, window_.started, *workload_.history)) {
        stop_in_time(subject);
        continue;
      }
      if (pod->finished) {
        tidying = tidy_away(subject) || tidying;
        continue;
      }
      tier_ = std::min(tier_, subject.handling.order);
      removals_.count_pending(subject);
      plan_.left.push_back(pod);
      living.push_back(std::move(subject));
    }
    std::ranges::for_each(living, [this](const PodInputs& subject) { decide(subject); });
    std::ranges::sort(plan_.steps, {}, &PodStep::urgency);
    // Last, since the evictions may use up the same budgets.
    if (living.empty()) {
      check_budgets_for_reboot(rebooted, workload_, window_, clock_, plan_);
    }
    plan_.all_gone = plan_.left.empty() && !tidying;
    return std::move(plan_);
  }

 private:
  [[nodiscard]] PodInputs subject_of(const Pod& pod) const {
    static const PodHistory untouched;
    const auto history = workload_.history->pods.find(pod.uid);
    PodInputs subject{.pod = pod,
                      .handling = handling_of(pod, window_.rules),
                      .history = history == workload_.history->pods.end() ? untouched : history->second,
                      .last_safe = last_safe_moment(pod, window_)};
    if (subject.handling.loss) {
      subject.last_safe.reset();  // A deadline passes budgets, and is no consent to this.
    }
    const auto known = workload_.budgets.find(pod.namespace_name);
    if (known != workload_.budgets.end() && !pod.has_more_labels && !pod.deletion) {
      std::ranges::copy_if(known->second, std::back_inserter(subject.budgets.emplace()),
                           [&](const Budget* budget) { return budget->covers(pod); });
    }
    return subject;
  }

  // A finished pod gets one answer's worth of waiting, and never blocks. Returns whether that answer is still out.
  bool tidy_away(const PodInputs& subject) {
    if (subject.pod.deletion) {
      return false;
    }
    const Attempts& removal = window_.skips_eviction ? subject.history.deletion : subject.history.eviction;
    if (!removal.pending && removal.is_retry_due(watched_retry, clock_)) {
      add_step(subject, window_.skips_eviction ? Method::Delete : Method::Evict);
    }
    return !removal.outcome;
  }

  // Its successor comes after that moment, and is left alone: evicting each in turn would spin.
  void stop_in_time(const PodInputs& subject) {
    if (subject.last_safe > subject.pod.created && !subject.pod.deletion && !subject.pod.finished &&
        clock_.reached_or_requeue(*subject.last_safe)) {
      decide(subject);
    }
  }

  bool is_fresh(std::optional<Time> time) { return time && clock_.reached_or_requeue(*time); }

  void decide(const PodInputs& subject) {
    const Pod& pod = subject.pod;
    if (pod.deletion && !stops_too_late(pod, window_, clock_.now())) {
      if (clock_.reached_or_requeue(pod.deletion->due + stopping_timeout)) {
        block(subject, BlockReason::Stopping, "still stopping after its grace period", pod.deletion->due);
      }
      return;
    }
    if (removals_.is_accepted(subject)) {
      return;
    }
    plan_.all_terminating = false;
    if (const auto loss = subject.handling.loss) {
      plan_.has_unconsented_loss = true;
      if (subject.handling.treatment != Treatment::Wait || is_its_turn(subject)) {
        block(subject, *loss, fmt::format("it {}. Move it yourself, or force the drain", describe_loss(*loss)),
              window_.started);
      }
      return;
    }
    const bool out_of_time = is_fresh(subject.last_safe);
    const bool asks_for_room = ask_for_room(subject);
    if (!out_of_time && !pod.deletion &&
        (!is_its_turn(subject) || (asks_for_room && waits_for_room(subject)) || is_kept_for_replacement(subject))) {
      return;
    }
    if (window_.skips_eviction) {
      delete_outright(subject);
      return;
    }
    report_refusal(subject);
    if (const auto method = removals_.next_request(subject, out_of_time)) {
      add_step(subject, *method);
    }
  }

  void report_refusal(const PodInputs& subject) {
    if (auto blocker = explain_refusal(subject, node_, window_.started, clock_)) {
      plan_.blockers.push_back(std::move(*blocker));
    }
    if (subject.history.eviction.outcome == Outcome::RefusedByBudget) {
      std::set<std::string>& awaited = plan_.awaited_budgets[subject.pod.namespace_name];
      for (const Budget* budget : subject.budgets.value_or(std::vector<const Budget*>{})) {
        awaited.insert(budget->name);
      }
    }
  }

  void delete_outright(const PodInputs& subject) {
    const Attempts& deletion = subject.history.deletion;
    if (deletion.refused_since) {
      block(subject, BlockReason::Refused, deletion.answer, *deletion.refused_since);
    }
    if (!deletion.pending && deletion.is_retry_due(5s, clock_)) {
      add_step(subject, Method::Delete);
    }
  }

  bool is_its_turn(const PodInputs& subject) {
    const Handling& handling = subject.handling;
    if (handling.treatment == Treatment::Wait &&
        !(handling.wait_until && clock_.reached_or_requeue(*handling.wait_until))) {
      block(subject, BlockReason::Wait, fmt::format("{} asks to let it finish", handling.wait_reason), window_.started);
      ask_to_leave(subject);
      return false;
    }
    if (waits_for_load_balancers(subject.pod, window_, clock_) ||
        (handling.order > tier_ && !is_fresh(end_of_tier_wait(subject.pod, window_))) ||
        (is_evacuator_pod(subject.pod, window_.rules) &&
         !clock_.reached_or_requeue(window_.started + own_pod_reprieve))) {
      return false;
    }
    // Its replacement may come to the same node again, and evicting each at once would spin.
    const auto comebacks = workload_.history->comebacks.find(subject.pod.owner_uid);
    if (comebacks != workload_.history->comebacks.end() &&
        workload_.history->has_come_back(subject.pod.created, window_.started) &&
        !clock_.reached_or_requeue(subject.pod.created + doubling(1s, comebacks->second, 1min))) {
      block(subject, BlockReason::ComesBack, "its owner keeps placing pods on this node", subject.pod.created);
      return false;
    }
    return true;
  }

  void ask_to_leave(const PodInputs& subject) {
    Earliest end;
    end.offer(subject.last_safe);
    end.offer(subject.handling.wait_until);
    std::string leave_by = end.get() ? format_whole_seconds(*end.get()) : "unset";
    const auto reported = subject.pod.annotations.find(drain_annotation::leave_by);
    if (reported == subject.pod.annotations.end() || reported->second != leave_by) {
      plan_.leave_by.push_back({.pod = &subject.pod, .leave_by = std::move(leave_by)});
    }
  }

  // Before its turn, so that an autoscaler hears of all the node's pods at once.
  bool ask_for_room(const PodInputs& subject) {
    // Its replacement may have taken the placeholder's place before the eviction's answer is here.
    const bool is_going = subject.history.eviction.pending && !workload_.rooms.contains(subject.pod.uid);
    const bool asks = window_.make_room && !is_going && needs_room(subject.pod, subject.handling) &&
                      !is_fresh(last_unhurried_moment(subject.pod, window_));
    if (asks) {
      plan_.needing_room.push_back(&subject.pod);
    }
    return asks;
  }

  bool waits_for_room(const PodInputs& subject) {
    const auto found = workload_.rooms.find(subject.pod.uid);
    const Room room = found != workload_.rooms.end() ? found->second : Room{};
    const Time since = std::max(window_.started, subject.pod.created);
    switch (room.state) {
      case Room::State::Made:
      case Room::State::Needless:
        return false;
      case Room::State::Asked:
        if (clock_.reached_or_requeue(since + answer_timeout)) {
          block(subject, BlockReason::Room, "the scheduler has not placed its placeholder yet", since);
        }
        return true;
      case Room::State::Lacking:
        block(subject, BlockReason::Room, "there is no room for its replacement: " + room.why, since);
        return true;
      case Room::State::Refused:
        if (!window_.soonest_end) {
          block(subject, BlockReason::Room, "its placeholder cannot be made: " + room.why, since);
        }
        return !window_.soonest_end;
    }
    assert_exhaustive();
  }

  bool is_kept_for_replacement(const PodInputs& subject) {
    const Pod& pod = subject.pod;
    if (subject.history.eviction.pending ||
        (!subject.handling.replace_first && !window_.replace_first && !pod.detachment) ||
        is_fresh(last_unhurried_moment(pod, window_))) {
      return false;
    }
    const std::string key = replica_set_key(pod);
    const auto view = workload_.deployments.find(key);
    static const DeploymentView nameless{.unreadable = "its record is damaged"};
    const DeploymentView* known = view != workload_.deployments.end() ? &view->second : nullptr;
    const Replacement replacement = judge_replacement({.pod = pod,
                                                       .annotated = subject.handling.replace_first,
                                                       .view = key.empty() ? &nameless : known,
                                                       .evacuated = workload_.evacuated,
                                                       .refused_since = subject.history.eviction.refused_since},
                                                      window_, clock_);
    if (replacement.needs_deployment && !key.empty()) {
      plan_.deployments.insert(key);
    }
    // Not before this node's own notice is stored, or two agents could each count on the other's replica.
    if (!replacement.needs_node.empty() && workload_.node_is_marked) {
      plan_.other_nodes.insert(replacement.needs_node);
    }
    if (replacement.move == Replacement::Move::Detach || replacement.move == Replacement::Move::Reattach) {
      return relabel(subject, replacement);
    }
    const bool waits = replacement.move == Replacement::Move::Wait;
    if (waits && pod.is_detached()) {
      block(subject, BlockReason::Replacement, replacement.why, std::max(pod.detachment->since, window_.started));
    } else if (!replacement.why.empty()) {
      plan_.not_replaced[pod.full_name()] = replacement.why;
    }
    return waits;
  }

  // Returns false once the API server has made it clear that it will not have the pod relabelled.
  bool relabel(const PodInputs& subject, const Replacement& replacement) {
    const bool detaches = replacement.move == Replacement::Move::Detach;
    const Attempts& attempts = detaches ? subject.history.detaching : subject.history.reattaching;
    if (!attempts.pending && attempts.refused_since && attempts.answered >= *attempts.refused_since + 1s) {
      plan_.not_replaced[subject.pod.full_name()] = "it cannot be relabelled: " + attempts.answer;
      return false;
    }
    if (!attempts.pending && (workload_.node_is_marked || !detaches) && attempts.is_retry_due(2s, clock_)) {
      add_step(subject, detaches ? Method::Detach : Method::Reattach);
      plan_.steps.back().ready_to_keep = replacement.ready_to_keep;
      plan_.steps.back().why = replacement.why;
    }
    return true;
  }

  void add_step(const PodInputs& subject, Method method) {
    plan_.steps.push_back({.pod = &subject.pod,
                           .method = method,
                           .urgency = last_unhurried_moment(subject.pod, window_).value_or(Time::max()),
                           .budgets_seen = state_of_budgets(subject)});
  }

  void block(const PodInputs& subject, BlockReason reason, std::string why, Time since) {
    plan_.blockers.push_back({.pod = subject.pod.full_name(), .reason = reason, .why = std::move(why), .since = since});
  }

  const Node& node_;
  const PodSnapshot& workload_;
  const EvictionWindow& window_;
  RequeueClock& clock_;
  Removals removals_;
  PodPlan plan_;
  std::int64_t tier_ = std::numeric_limits<std::int64_t>::max();
};

}  // namespace

bool is_as_good_as_gone(const Pod& pod, const Node& node, Seconds skip_wait, RequeueClock& clock) {
  if (!pod.deletion) {
    return false;
  }
  const auto has_outstayed = [&](Seconds timeout) { return clock.reached_or_requeue(pod.deletion->due + timeout); };
  if (node.readiness == Readiness::Unreachable) {
    return has_outstayed(0s);
  }
  return skip_wait > 0s ? has_outstayed(skip_wait)
                        : node.readiness == Readiness::NotReady && has_outstayed(not_ready_timeout);
}

bool has_come_on_purpose(const Pod& pod, Time started, const RemovalHistory& history) {
  // Its creation time is cut to the second, so in the drain's first second only the order of our own looks can tell.
  const auto& early = history.tolerant_from_the_start;
  const bool is_new = pod.created >= started ||
                      (pod.tolerates_cordon && pod.created > started - 1s && early && !early->contains(pod.uid));
  if (!is_new) {
    return false;
  }
  const auto comebacks = history.comebacks.find(pod.owner_uid);
  return pod.tolerates_cordon || (comebacks != history.comebacks.end() && comebacks->second >= max_comebacks &&
                                  history.has_come_back(pod.created, started) && !pod.deletion);
}

std::size_t PodPlan::count_blocked() const {
  return static_cast<std::size_t>(std::ranges::count(blockers, false, &Blocker::is_routine));
}

PodPlan plan_pods(const Node& node, const PodSnapshot& workload, const EvictionWindow& window, RequeueClock& clock) {
  return PodPlanner(node, workload, window, clock).plan();
}

}  // namespace lifeboat
