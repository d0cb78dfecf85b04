#include "core/pods/pod_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include "core/base/assert.hpp"
#include "core/base/find.hpp"
#include "core/pods/protections.hpp"
#include "core/pods/removal.hpp"

namespace lifeboat {
namespace {

// How long a pod may outstay its grace period before it is named as a blocker.
constexpr Duration stopping_timeout = 10s;
// A kubelet that is not Ready may never kill a pod, or never say so.
constexpr Seconds not_ready_timeout = 1min;
// An owner that names the node needs no toleration. This often, it is no accident.
constexpr int max_comebacks = 3;
// For a ReplicaSet to make a pod, and for the scheduler to place or refuse it.
constexpr Duration time_to_schedule = 5s;

class PodPlanner {
 public:
  PodPlanner(const Node& node, const PodSnapshot& snapshot, const EvictionWindow& window, RequeueClock& clock,
             const Surroundings& surroundings, const WorkloadHistories& counted)
      : node_(node),
        snapshot_(snapshot),
        window_(window),
        clock_(clock),
        removals_(window, snapshot, clock),
        protections_(node, snapshot, window, clock, surroundings, counted, plan_) {}

  PodPlan plan() && {
    std::vector<PodInputs> living;
    std::vector<PodInputs> rebooted;
    bool removes_finished = false;
    for (const Pod* pod : snapshot_.pods) {
      PodInputs inputs = inputs_of(*pod);
      if (inputs.handling.treatment == Treatment::Stay && pod->is_detached() && !pod->deletion) {
        relabel(inputs, {.move = Replacement::Move::Reattach, .why = "it is to stay"});
      }
      if (inputs.handling.stays_through_reboot) {
        rebooted.push_back(std::move(inputs));
        continue;
      }
      if (inputs.handling.treatment == Treatment::Stay || is_as_good_as_gone(*pod, node_, window_.skip_wait, clock_)) {
        continue;
      }
      if (has_come_on_purpose(*pod, window_.started, *snapshot_.history)) {
        stop_in_time(inputs);
        continue;
      }
      if (pod->finished) {
        removes_finished = remove_finished(inputs) || removes_finished;
        continue;
      }
      tier_ = std::min(tier_, inputs.handling.order);
      removals_.count_pending(inputs);
      plan_.left.push_back(pod);
      living.push_back(std::move(inputs));
    }
    std::ranges::for_each(living, [this](const PodInputs& inputs) { decide(inputs); });
    leave_room_for_first_replacements();
    std::ranges::sort(plan_.steps, {}, &PodStep::urgency);
    // Last, since the evictions may use up the same budgets.
    if (living.empty()) {
      check_budgets_for_reboot(rebooted, snapshot_, window_, clock_, plan_);
    }
    plan_.all_gone = plan_.left.empty() && !removes_finished;
    return std::move(plan_);
  }

 private:
  [[nodiscard]] PodInputs inputs_of(const Pod& pod) const {
    static const PodHistory untouched;
    const auto history = snapshot_.history->pods.find(pod.uid);
    PodInputs inputs{.pod = pod,
                     .handling = handling_of(pod, window_.rules),
                     .history = history == snapshot_.history->pods.end() ? untouched : history->second,
                     .last_safe = last_safe_moment(pod, window_)};
    if (inputs.handling.loss) {
      inputs.last_safe.reset();  // A deadline passes budgets, and is no consent to this.
    }
    const auto known = snapshot_.budgets.find(pod.namespace_name);
    if (known != snapshot_.budgets.end() && !pod.has_more_labels && !pod.deletion) {
      std::ranges::copy_if(known->second, std::back_inserter(inputs.budgets.emplace()),
                           [&](const Budget* budget) { return budget->covers(pod); });
    }
    return inputs;
  }

  // A finished pod gets one answer's worth of waiting, and never blocks. Returns whether that answer is still out.
  bool remove_finished(const PodInputs& inputs) {
    if (inputs.pod.deletion) {
      return false;
    }
    const Attempts& removal = window_.skips_eviction ? inputs.history.of(Method::Delete) : inputs.history.eviction;
    if (!removal.pending && removal.is_retry_due(watched_retry, clock_)) {
      add_step(inputs, window_.skips_eviction ? Method::Delete : Method::Evict);
    }
    return !removal.outcome;
  }

  // Its successor comes after that moment, and is left alone: evicting each in turn would spin.
  void stop_in_time(const PodInputs& inputs) {
    if (inputs.last_safe > inputs.pod.created && !inputs.pod.deletion && !inputs.pod.finished &&
        clock_.reached_or_requeue(*inputs.last_safe)) {
      decide(inputs);
    }
  }

  bool has_come(std::optional<Time> time) { return time && clock_.reached_or_requeue(*time); }

  void decide(const PodInputs& inputs) {
    const Pod& pod = inputs.pod;
    if (pod.deletion && !stops_too_late(pod, window_, clock_.now())) {
      if (clock_.reached_or_requeue(pod.deletion->due + stopping_timeout)) {
        block(inputs, BlockReason::Stopping, "still stopping after its grace period", pod.deletion->due);
      }
      return;
    }
    if (removals_.is_accepted(inputs)) {
      return;
    }
    plan_.all_terminating = false;
    if (const auto loss = inputs.handling.loss) {
      plan_.has_unconsented_loss = true;
      if (inputs.handling.treatment != Treatment::Wait || is_its_turn(inputs)) {
        block(inputs, *loss, fmt::format("it {}. Move it yourself, or force the drain", describe_loss(*loss)),
              window_.started);
      }
      return;
    }
    const bool out_of_time = has_come(inputs.last_safe);
    const bool asks_for_room = ask_for_room(inputs);
    if (!out_of_time && !pod.deletion &&
        (!is_its_turn(inputs) || waits_for_job(inputs) || (asks_for_room && waits_for_room(inputs)) ||
         is_kept_for_replacement(inputs))) {
      return;
    }
    if (!pod.deletion && protections_.is_held_by_rollout(inputs)) {
      return;
    }
    if (window_.skips_eviction) {
      if (!release_room(pod) || out_of_time) {
        delete_outright(inputs);
      }
      return;
    }
    report_refusal(inputs);
    if (const auto method = removals_.next_request(inputs, out_of_time)) {
      if (!release_room(pod) || out_of_time) {
        add_step(inputs, *method);
      }
      protections_.note_going(pod);
    }
  }

  // Each step makes a new pod, which could take the last room from a Deployment that then has an outage.
  void leave_room_for_first_replacements() {
    if (!awaits_first_replacement_ || !window_.ranks_replacements ||
        clock_.reached_or_requeue(window_.evictions_from + time_to_schedule)) {
      return;
    }
    plan_.holds_steps_back = std::erase_if(plan_.steps, [this](const PodStep& step) {
                               const Pod& pod = *step.pod;
                               return pod.is_living() && workload_id_of(pod) && !pod.is_detached() &&
                                      !going_first_.contains(&pod) && !is_out_of_spare_time(pod, window_, clock_);
                             }) > 0;
  }

  void report_refusal(const PodInputs& inputs) {
    if (auto blocker = explain_refusal(inputs, node_, window_.started, clock_)) {
      plan_.blockers.push_back(std::move(*blocker));
    }
    if (inputs.history.eviction.outcome == Outcome::RefusedByBudget) {
      std::set<std::string>& awaited = plan_.awaited_budgets[inputs.pod.namespace_name];
      for (const Budget* budget : inputs.budgets.value_or(std::vector<const Budget*>{})) {
        awaited.insert(budget->name);
      }
    }
  }

  void delete_outright(const PodInputs& inputs) {
    const Attempts& deletion = inputs.history.of(Method::Delete);
    if (deletion.refused_since) {
      block(inputs, BlockReason::Refused, deletion.answer, *deletion.refused_since);
    }
    if (!deletion.pending && deletion.is_retry_due(5s, clock_)) {
      add_step(inputs, Method::Delete);
    }
  }

  bool is_its_turn(const PodInputs& inputs) {
    const Handling& handling = inputs.handling;
    if (handling.treatment == Treatment::Wait &&
        !(handling.wait_until && clock_.reached_or_requeue(*handling.wait_until))) {
      block(inputs, BlockReason::Wait, fmt::format("{} asks to let it finish", handling.wait_reason), window_.started);
      ask_to_leave(inputs);
      return false;
    }
    if (waits_for_load_balancers(inputs.pod, window_, clock_) ||
        (handling.order > tier_ && !has_come(end_of_tier_wait(inputs.pod, window_))) ||
        (is_evacuator_pod(inputs.pod, window_.rules) && !clock_.reached_or_requeue(window_.started + own_pod_delay))) {
      return false;
    }
    // Its replacement may come to the same node again, and evicting each at once would spin.
    const auto comebacks = snapshot_.history->comebacks.find(inputs.pod.owner_uid);
    if (comebacks != snapshot_.history->comebacks.end() &&
        snapshot_.history->has_come_back(inputs.pod.created, window_.started) &&
        !clock_.reached_or_requeue(inputs.pod.created + doubling(1s, comebacks->second, 1min))) {
      block(inputs, BlockReason::ComesBack, "its owner keeps placing pods on this node", inputs.pod.created);
      return false;
    }
    return true;
  }

  bool waits_for_job(const PodInputs& inputs) {
    const Protections::JobFate fate = protections_.fate_of_job(inputs);
    if (fate == Protections::JobFate::Fails) {
      block(inputs, BlockReason::Wait,
            fmt::format("its eviction would fail {} for good, so it is left to finish", workload_of(inputs.pod)),
            window_.started);
      ask_to_leave(inputs);
    }
    return fate != Protections::JobFate::Survives;
  }

  void ask_to_leave(const PodInputs& inputs) {
    Earliest end;
    end.offer(inputs.last_safe);
    end.offer(inputs.handling.wait_until);
    std::string leave_by = end.get() ? format_whole_seconds(*end.get()) : "unset";
    const auto reported = inputs.pod.annotations.find(drain_annotation::leave_by);
    if (reported == inputs.pod.annotations.end() || reported->second != leave_by) {
      plan_.leave_by.push_back({.pod = &inputs.pod, .leave_by = std::move(leave_by)});
    }
  }

  // Before its turn, so that an autoscaler hears of all the node's pods at once.
  bool ask_for_room(const PodInputs& inputs) {
    // Its replacement may have taken the placeholder's place before the eviction's answer is here.
    const bool is_going = inputs.history.eviction.pending && !snapshot_.rooms.contains(inputs.pod.uid);
    const bool asks = window_.make_room && !is_going && needs_room(inputs.pod, inputs.handling) &&
                      !is_out_of_spare_time(inputs.pod, window_, clock_);
    if (asks) {
      plan_.needing_room.push_back(&inputs.pod);
    }
    return asks;
  }

  bool waits_for_room(const PodInputs& inputs) {
    const Room room = value_at(snapshot_.rooms, inputs.pod.uid);
    const Time since = std::max(window_.started, inputs.pod.created);
    switch (room.state) {
      case Room::State::Made:
      case Room::State::Needless:
        return false;
      case Room::State::Asked:
        if (clock_.reached_or_requeue(since + answer_timeout)) {
          block(inputs, BlockReason::Room, "the scheduler has not placed its placeholder yet", since);
        }
        return true;
      case Room::State::Lacking:
        block(inputs, BlockReason::Room, "there is no room for its replacement: " + room.why, since);
        return true;
      case Room::State::Refused:
        if (!window_.soonest_end) {
          block(inputs, BlockReason::Room, "its placeholder cannot be made: " + room.why, since);
        }
        return !window_.soonest_end;
    }
    assert_exhaustive();
  }

  // A pod that another's anti-affinity has kept out is not tried again when that one goes, but only after five minutes
  // (kube-scheduler 1.34). So such placeholders go before a replacement is made. Returns true while there are any.
  bool release_room(const Pod& pod) {
    bool has_any = false;
    for (const Pod* each : snapshot_.rooms.empty() ? std::span<const Pod* const>() : snapshot_.pods) {
      if (each->owner_uid == pod.owner_uid && value_at(snapshot_.rooms, each->uid).may_repel) {
        plan_.releasing_room.insert(each->uid);
        has_any = true;
      }
    }
    return has_any;
  }

  bool is_kept_for_replacement(const PodInputs& inputs) {
    const Pod& pod = inputs.pod;
    const Replacement replacement = protections_.judge_replacing(inputs);
    const bool waits = replacement.move == Replacement::Move::Wait;
    const bool relabels = !waits && replacement.move != Replacement::Move::Evict;
    if (relabels && !relabel(inputs, replacement)) {
      return false;
    }
    if (replacement.awaits_first_replacement && (relabels || waits)) {
      awaits_first_replacement_ = true;
      if (replacement.goes_first) {
        going_first_.insert(&pod);
      }
    }
    if (relabels) {
      return true;
    }
    if (waits && pod.is_detached()) {
      block(inputs, BlockReason::Replacement, replacement.why, std::max(pod.detachment->since, window_.started));
    } else if (waits && !replacement.why.empty()) {
      block(inputs, BlockReason::Other, replacement.why, window_.started);
    } else if (!replacement.why.empty()) {
      protections_.note_not_replaced(pod, replacement.why);
    }
    return waits;
  }

  // Returns false once the API server has made it clear that it will not have the pod relabelled.
  bool relabel(const PodInputs& inputs, const Replacement& replacement) {
    const bool detaches = replacement.move == Replacement::Move::Detach;
    const Attempts& attempts = inputs.history.of(detaches ? Method::Detach : Method::Reattach);
    if (!attempts.pending && attempts.refused_since && attempts.answered >= *attempts.refused_since + 1s) {
      protections_.note_not_replaced(inputs.pod, "it cannot be relabelled: " + attempts.answer);
      return false;
    }
    if (!attempts.pending && (snapshot_.node_is_marked || !detaches) && attempts.is_retry_due(2s, clock_) &&
        !(detaches && release_room(inputs.pod))) {
      add_step(inputs, detaches ? Method::Detach : Method::Reattach);
      plan_.steps.back().ready_to_keep = replacement.ready_to_keep;
      plan_.steps.back().why = replacement.why;
    }
    return true;
  }

  void add_step(const PodInputs& inputs, Method method) {
    plan_.steps.push_back({.pod = &inputs.pod,
                           .method = method,
                           .urgency = last_unhurried_moment(inputs.pod, window_).value_or(Time::max()),
                           .budgets_seen = state_of_budgets(inputs)});
  }

  void block(const PodInputs& inputs, BlockReason reason, std::string why, Time since) {
    plan_.blockers.push_back({.pod = inputs.pod.full_name(), .reason = reason, .why = std::move(why), .since = since});
  }

  const Node& node_;
  const PodSnapshot& snapshot_;
  const EvictionWindow& window_;
  RequeueClock& clock_;
  Removals removals_;
  PodPlan plan_;
  Protections protections_;
  bool awaits_first_replacement_ = false;
  std::set<const Pod*> going_first_;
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

PodPlan plan_pods(const Node& node, const PodSnapshot& snapshot, const EvictionWindow& window, RequeueClock& clock,
                  const Surroundings& surroundings, const WorkloadHistories& counted) {
  return PodPlanner(node, snapshot, window, clock, surroundings, counted).plan();
}

}  // namespace lifeboat
