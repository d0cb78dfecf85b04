#include "core/pods/workload_history.hpp"

#include <algorithm>

namespace lifeboat {
namespace {

// After the pods are gone: for a first look, for a Job's controller to count them, and for an outage to end.
constexpr Duration time_for_first_look = 30s;
constexpr Duration time_for_job_to_fail = 10s;
constexpr Duration longest_outage_followed = 1h;
constexpr std::size_t usual_max_pods = 110;

WorkloadHistory* find_or_add(WorkloadHistories& histories, WorkloadHistory fresh) {
  WorkloadHistory* known = find_by(histories, fresh.id, &WorkloadHistory::id);
  return known != nullptr || histories.size() >= max_workloads ? known : &histories.emplace_back(std::move(fresh));
}

void observe_job(WorkloadHistory& history, const WorkloadView& view, Time started) {
  if (view.owner != nullptr && view.owner->job) {
    const JobLimits& job = *view.owner->job;
    history.job_failed = history.job_failed || job.retries_left < 0 || job.failed_at > started - 1s;
  }
}

bool has_missed_outage(const WorkloadHistory& history, const WorkloadView& view, const Node& node, Time started) {
  const auto& downtime = view.last_downtime;
  return !history.outage_began && history.ready_pods > 0 && downtime && downtime->node_name == node.name &&
         downtime->began >= started;
}

// For a first look that comes so late that only replacements serve. Each was made once its predecessor had been told to
// stop, so if none was Ready when the last was made, nothing served then. Otherwise nothing can be said.
void infer_outage(WorkloadHistory& history, const WorkloadView& view) {
  Earliest first_ready;
  Time last_made;
  for (const Pod* each : view.replicas) {
    first_ready.offer(each->is_serving() ? std::optional(each->ready_time()) : std::nullopt);
    last_made = each->is_living() ? std::max(last_made, each->created) : last_made;
  }
  // Both times are cut to the second.
  if (first_ready.get() > last_made || view.wanted() == 1) {
    history.outage_began = last_made;
    history.outage_ended = std::max(last_made, first_ready.get().value_or(last_made));
    history.fewest_ready = 0;
  }
}

void observe_replicas(WorkloadHistory& history, const WorkloadView& view, const Node& node, Time started, Time now) {
  const std::int64_t serving = std::ranges::count_if(view.replicas, &Pod::is_serving);
  if (!history.ready_before) {
    history.ready_before = std::min(count_ready_before(view, history.ready_pods, node.name, started),
                                    view.wanted().value_or(std::numeric_limits<std::int64_t>::max()));
  }
  // In a storm the watch of the node's pods starts late, so the first look can be the first to show that pods have
  // gone.
  if (!history.fewest_ready) {
    history.moved = std::max(history.moved, history.pods - std::ranges::count_if(view.replicas, [&](const Pod* each) {
                                              return each->node_name == node.name && each->is_living();
                                            }));
  }
  const bool is_ours =
      history.moved > 0 || node.has_begun_step() || std::ranges::any_of(view.replicas, [&](const Pod* each) {
        return each->deletion && each->node_name == node.name &&
               each->deletion->due - each->deletion->grace + 1s > started;
      });
  // A workload that is scaled to nothing, or deleted, has not been hurt.
  if (view.wanted() == 0) {
    history.fewest_ready = history.fewest_ready.value_or(*history.ready_before);
    history.outage_ended = history.outage_began ? std::optional(history.outage_ended.value_or(now)) : std::nullopt;
    return;
  }
  if (!history.fewest_ready && history.moved > 0 && history.ready_pods > 0 && serving > 0 &&
      !has_missed_outage(history, view, node, started) && std::ranges::none_of(view.replicas, [&](const Pod* each) {
        return each->is_serving() && each->ready_time() <= started;
      })) {
    infer_outage(history, view);
    return;
  }
  history.fewest_ready =
      std::min(history.fewest_ready.value_or(*history.ready_before), is_ours ? serving : *history.ready_before);
  if (is_ours && has_missed_outage(history, view, node, started)) {
    history.outage_began = view.last_downtime->began;
    history.outage_ended = view.last_downtime->ended;
    history.fewest_ready = 0;
  } else if (serving == 0 && is_ours && history.ready_pods > 0) {
    set_if_empty(history.outage_began, now);
  } else if (serving > 0 && history.outage_began) {
    set_if_empty(history.outage_ended, now);
  }
}

bool is_worth_watching(const WorkloadHistory& history, const WorkloadView& view, const Node& node,
                       const Progress& progress, RequeueClock& clock) {
  const auto is_within = [&](Duration time) {
    return !progress.pods_gone || !clock.reached_or_requeue(*progress.pods_gone + time);
  };
  if (history.id.is_job()) {
    return !history.job_failed && is_within(time_for_job_to_fail);
  }
  if (history.ready_pods == 0 || history.outage_ended) {
    return false;
  }
  const bool stays_through_reboot = history.moved < history.pods && node.operation_under_way() != nullptr;
  // The watch of its replicas can be behind that of the node's pods.
  const bool is_behind = std::ranges::any_of(
      view.replicas, [&](const Pod* each) { return each->node_name == node.name && each->is_serving(); });
  const bool lacks_a_look = !history.fewest_ready || (is_behind && history.moved >= history.pods);
  return !progress.finished || stays_through_reboot || (history.outage_began && is_within(longest_outage_followed)) ||
         (lacks_a_look && is_within(time_for_first_look));
}

}  // namespace

void note_workloads(WorkloadHistories& histories, const std::vector<const Pod*>& to_go,
                    const RemovalHistory& removals) {
  std::map<WorkloadId, WorkloadHistory> present;
  for (const Pod* pod : to_go) {
    if (const auto id = pod->is_living() ? workload_id_of(*pod) : std::nullopt; id && !id->is_job()) {
      WorkloadHistory& each = present.try_emplace(*id, WorkloadHistory{.id = *id}).first->second;
      each.pod = each.pod.empty() || (pod->ready && each.ready_pods == 0) ? pod->name : each.pod;
      ++each.pods;
      each.ready_pods += pod->ready ? 1 : 0;
    }
  }
  for (WorkloadHistory& known : histories) {
    const WorkloadHistory* left = find_value(present, known.id);
    known.moved = std::max(known.moved, known.pods - (left != nullptr ? left->pods : 0));
  }
  for (auto& [id, each] : present) {
    find_or_add(histories, std::move(each));
  }
  // A Job's pod can also leave by finishing, so only an eviction counts.
  for (const auto& [id, names] : removals.evicted_of_jobs) {
    if (WorkloadHistory* job = find_or_add(histories, {.id = id, .pod = names.front()})) {
      job->pods = job->moved = std::max(job->moved, std::ssize(names));
    }
  }
}

std::int64_t count_ready_before(const WorkloadView& view, std::int64_t ready_on_node, const std::string& node_name,
                                Time started) {
  const std::int64_t elsewhere = std::ranges::count_if(view.replicas, [&](const Pod* each) {
    return each->is_serving() && each->node_name != node_name && each->created <= started;
  });
  return std::max({ready_on_node + elsewhere, std::ranges::count_if(view.replicas, &Pod::is_serving)});
}

bool is_too_large_to_lose(const WorkloadView& view, const Surroundings& surroundings) {
  return surroundings.backlog > 0 && view.owner != nullptr &&
         std::cmp_greater(view.owner->ready_replicas, usual_max_pods + surroundings.backlog);
}

WantedWorkloads observe_workloads(WorkloadHistories& histories, const Surroundings& surroundings, const Node& node,
                                  const Progress& progress, RequeueClock& clock) {
  WantedWorkloads wanted;
  const Time started = progress.started.value_or(clock.now());
  for (WorkloadHistory& each : histories) {
    static const WorkloadView unknown;
    const WorkloadView* found = find_value(surroundings.workloads, each.id);
    const WorkloadView& view = found != nullptr ? *found : unknown;
    const bool goes_by_status = view.known == WorkloadDetail::Owner && is_too_large_to_lose(view, surroundings);
    if (each.id.is_job()) {
      observe_job(each, view, started);
    } else if (view.known >= WorkloadDetail::Replicas &&
               (!progress.finished || has_missed_outage(each, view, node, started) ||
                is_worth_watching(each, view, node, progress, clock))) {
      observe_replicas(each, view, node, started, clock.now());
    } else if (goes_by_status) {
      set_if_empty(each.ready_before, view.owner->ready_replicas);
      each.fewest_ready = std::min(each.fewest_ready.value_or(*each.ready_before), view.owner->ready_replicas);
    }
    if (is_worth_watching(each, view, node, progress, clock)) {
      const bool needs_only_owner = each.id.is_job() || goes_by_status || view.known == WorkloadDetail::None;
      wanted[each.id] = needs_only_owner ? WorkloadDetail::Owner : WorkloadDetail::Replicas;
    }
  }
  return wanted;
}

HurtPods harms_in(const WorkloadHistories& histories, Time now) {
  HurtPods hurt;
  for (const WorkloadHistory& each : histories) {
    if (each.outage_began || each.job_failed) {
      HurtPod& pod = hurt[each.id.namespace_name + "/" + each.pod] = {.workload = excerpt(each.id.short_text()),
                                                                      .time = each.outage_began.value_or(now)};
      pod.add(each.job_failed ? Harm::JobFailed : Harm::Outage);
    }
  }
  return hurt;
}

}  // namespace lifeboat
