#include "core/pods/protections.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/pods/rollout.hpp"

namespace lifeboat {
namespace {

// A Node whose annotations are full can store no count.
constexpr Duration time_to_store_count = 5s;
// No watch tells when a read begins to fail, or a storm grows.
constexpr Duration time_between_looks = 1s;

}  // namespace

const WorkloadView& Protections::view_of(const WorkloadId& id) const {
  static const WorkloadView unknown;
  const WorkloadView* view = find_value(surroundings_.workloads, id);
  return view != nullptr ? *view : unknown;
}

std::optional<bool> Protections::may_get_node() const {
  return window_.make_room || node_.labels.contains("karpenter.sh/nodepool") ? true : surroundings_.has_autoscaler;
}

void Protections::note_going(const Pod& pod) {
  if (const auto id = pod.is_living() && !pod.is_detached() ? workload_id_of(pod) : std::nullopt;
      id && (pod.ready || id->is_job())) {
    ++going_[*id];
  }
}

void Protections::note_not_replaced(const Pod& pod, const std::string& why) {
  plan_.not_replaced[pod.full_name()] = why;
  if (const auto id = workload_id_of(pod)) {
    plan_.gave_way.try_emplace(*id, why);
  }
}

void Protections::give_way(const WorkloadId& id, const std::string& why) {
  plan_.past_rollout.try_emplace(id, why);
  plan_.gave_way.try_emplace(id, why);
}

// What can wait does so for a workload that cannot be read, up to the rollout's timeout.
bool Protections::awaits_view(const Pod& pod, const WorkloadId& id, WorkloadDetail detail) {
  const WorkloadView& view = view_of(id);
  want(plan_.workloads, id, detail);
  if (!view.refusal.empty() || view.known >= detail) {
    return false;
  }
  clock_.requeue_after(time_between_looks);
  if (view.read_error.empty()) {
    return true;
  }
  if (clock_.reached_or_requeue(window_.started + window_.rollout_timeout)) {
    give_way(id, view.read_error);
    return false;
  }
  plan_.blockers.push_back(
      {.pod = pod.full_name(), .reason = BlockReason::Other, .why = view.read_error, .since = window_.started});
  return true;
}

Protections::JobFate Protections::fate_of_job(const PodInputs& inputs) {
  const Pod& pod = inputs.pod;
  const auto id = pod.owner_kind == "Job" ? workload_id_of(pod) : std::nullopt;
  if (!id || !id->is_job() || !window_.keeps_to_rollouts || inputs.handling.is_plainly_evicted || pod.never_started ||
      inputs.handling.treatment != Treatment::Evict || view_of(*id).evicting.contains(pod.uid)) {
    return JobFate::Survives;
  }
  if (awaits_view(pod, *id, WorkloadDetail::Owner)) {
    return JobFate::Unknown;
  }
  const WorkloadView& view = view_of(*id);
  if (!view.refusal.empty()) {
    give_way(*id, view.refusal);
  }
  const JobLimits* job =
      view.owner != nullptr && view.owner->job && !view.owner->is_deleted ? &*view.owner->job : nullptr;
  const bool fails =
      job != nullptr && !job->ignores_disruptions && !job->failed_at && view.job_retries_left <= value_at(going_, *id);
  return fails ? JobFate::Fails : JobFate::Survives;
}

Replacement Protections::judge_replacing(const PodInputs& inputs) {
  const Pod& pod = inputs.pod;
  const bool is_exempt =
      inputs.handling.is_plainly_evicted || !pod.gang.empty() ||
      (!window_.is_replace_first_stated && (window_.skips_eviction || node_.readiness != Readiness::Ready));
  if (inputs.history.eviction.pending ||
      (!pod.is_detached() && !inputs.handling.replace_first && (!window_.replace_first || is_exempt))) {
    return {};
  }
  const auto id = deployment_name_of(pod).empty() ? std::nullopt : workload_id_of(pod);
  if (is_out_of_spare_time(pod, window_, clock_)) {
    if (id && pod.is_detached()) {
      plan_.gave_way.try_emplace(*id, "the deadline left no more time for its replacement");
    }
    return {};
  }
  static const WorkloadView nameless{.refusal = "its record is damaged"};
  Replacement replacement = judge_replacement({.pod = pod,
                                               .annotated = inputs.handling.replace_first,
                                               .view = id ? view_of(*id) : nameless,
                                               .surroundings = surroundings_,
                                               .may_get_node = may_get_node(),
                                               .has_placeholder = snapshot_.rooms.contains(pod.uid),
                                               .refused_since = inputs.history.eviction.refused_since},
                                              window_, clock_);
  if (id && replacement.needs != WorkloadDetail::None) {
    want(plan_.workloads, *id, replacement.needs);
  }
  if (id && replacement.move == Replacement::Move::Reattach) {
    plan_.gave_way.try_emplace(*id, replacement.why);
  }
  // Not before this node's own notice is stored, or two agents could each count on the other's replica.
  if (!replacement.needs_node.empty() && snapshot_.node_is_marked) {
    plan_.other_nodes.insert(replacement.needs_node);
  }
  plan_.needs_autoscaler = plan_.needs_autoscaler || replacement.depends_on_autoscaler;
  const bool is_reading = id && view_of(*id).known < replacement.needs;
  if (replacement.move == Replacement::Move::Wait && (is_reading || window_.time_for_backlog > 0s)) {
    clock_.requeue_after(time_between_looks);
  }
  return replacement;
}

bool Protections::is_count_stored(const WorkloadId& id) {
  const WorkloadHistory* stored =
      node_.record ? find_by(node_.record->history.workloads, id, &WorkloadHistory::id) : nullptr;
  if (stored != nullptr && stored->ready_before) {
    return true;
  }
  plan_.awaits_record = true;
  return clock_.reached_or_requeue(window_.started + time_to_store_count);
}

bool Protections::is_held_by_rollout(const PodInputs& inputs) {
  const Pod& pod = inputs.pod;
  if (!window_.keeps_to_rollouts || !pod.ready || pod.is_detached() || !pod.gang.empty() ||
      inputs.history.eviction.pending || (inputs.budgets && !inputs.budgets->empty())) {
    return false;
  }
  const auto id = workload_id_of(pod);
  if (!id || id->kind == "Job" || view_of(*id).evicting.contains(pod.uid)) {
    return false;
  }
  plan_.awaited_budgets.try_emplace(pod.namespace_name);
  plan_.needs_other_drains = snapshot_.node_is_marked;
  const WorkloadView& view = view_of(*id);
  const bool is_late = is_out_of_spare_time(pod, window_, clock_);
  if (awaits_view(pod, *id, WorkloadDetail::Replicas) || (!surroundings_.knows_other_drains && view.refusal.empty())) {
    return !is_late;
  }
  if (view.known < WorkloadDetail::Replicas || !view.refusal.empty()) {
    give_way(*id, view.refusal.empty() ? view.read_error : view.refusal);
    return false;
  }
  const WorkloadHistory* own = find_by(counted_, *id, &WorkloadHistory::id);
  const std::int64_t uncounted = snapshot_.views_have_counts ? 0 : view.wanted().value_or(0);
  const RolloutVerdict verdict =
      judge_rollout({.pod = pod,
                     .view = view,
                     .ready_before = own != nullptr ? own->ready_before.value_or(0) : uncounted,
                     .going = value_at(going_, *id),
                     .surroundings = surroundings_,
                     .may_get_node = may_get_node()},
                    window_, clock_);
  if (verdict.move == RolloutVerdict::Move::Evict) {
    return !is_late && snapshot_.stores_counts && own != nullptr && view.wanted() > 1 && !is_count_stored(*id);
  }
  // A budget that has yet to be listed would make all of this moot.
  if (!inputs.budgets && !pod.has_more_labels && !is_late &&
      !clock_.reached_or_requeue(window_.started + time_to_store_count)) {
    return true;
  }
  if (verdict.move == RolloutVerdict::Move::GiveWay || (is_late && !verdict.why.empty())) {
    give_way(*id, verdict.move == RolloutVerdict::Move::GiveWay ? verdict.why : "the deadline leaves no more time");
    return false;
  }
  plan_.needs_autoscaler = plan_.needs_autoscaler || verdict.depends_on_autoscaler;
  if (!verdict.why.empty()) {
    plan_.blockers.push_back(
        {.pod = pod.full_name(), .reason = BlockReason::Rollout, .why = verdict.why, .since = window_.started});
  }
  return !is_late;
}

}  // namespace lifeboat
