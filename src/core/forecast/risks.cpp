#include "core/forecast/risks.hpp"

#include <fmt/core.h>

#include <map>
#include <tuple>

#include "core/base/text.hpp"

namespace lifeboat {
namespace {

constexpr std::string_view annotate = "annotate the pod template with lifeboat.sh/drain: replace-first";

struct Finding {
  std::string kind;
  std::string problem;
  std::string fix;
};

bool replacing_would_help(const PodForecast& pod_forecast, const ClusterSnapshot& cluster) {
  return pod_forecast.pod->ready && pod_forecast.why_not_replaced.empty() && pod_forecast.why != awaiting_replacement &&
         !deployment_name_of(*pod_forecast.pod).empty() && !handling_of(*pod_forecast.pod, {}).replace_first &&
         obstacle_to_replacing(*pod_forecast.pod, cluster.view_of(*pod_forecast.pod)).empty();
}

std::string or_replace(std::string fix, const PodForecast& pod_forecast, const ClusterSnapshot& cluster) {
  if (replacing_would_help(pod_forecast, cluster)) {
    return fmt::format("{}, or {}", fix, annotate);
  }
  return pod_forecast.why_not_replaced.empty()
             ? fix
             : fmt::format("{} (it is not replaced first: {})", fix, pod_forecast.why_not_replaced);
}

Finding blame_budgets(const PodForecast& pod_forecast, const ClusterSnapshot& cluster) {
  const std::vector<const Budget*>& budgets = cluster.budgets_of(*pod_forecast.pod);
  const std::string_view deletion = pod_forecast.is_never_evicted ? "the pod is deleted without asking"
                                                                  : "the pod is deleted at its last safe moment";
  const std::string_view outcome =
      pod_forecast.end == PodForecast::End::Deleted ? deletion : "the drain waits for it without end";
  const std::vector<std::string> names = collect(budgets, &Budget::name);
  if (budgets.size() > 1) {
    return {"OverlappingBudgets",
            fmt::format("budgets {} overlap, which refuses every eviction, so {}", join(names, " and "), outcome),
            "change the selectors so that one budget covers each pod"};
  }
  const Budget& budget = *budgets.front();
  if (!budget.sync_failure.empty()) {
    return {"BudgetSyncFailed",
            fmt::format("Kubernetes cannot work out budget {} ({}), so {}", budget.name, budget.sync_failure, outcome),
            "give the budget a whole number as minAvailable, which needs no controller with a scale"};
  }
  if (budget.desired_healthy >= budget.expected_pods) {
    return {
        "BudgetNeverAllows",
        fmt::format("budget {} needs {} of {} healthy and can never allow an eviction, so {}", budget.name,
                    budget.desired_healthy, count_of(static_cast<std::size_t>(budget.expected_pods), "pod"), outcome),
        or_replace("give the budget room, with maxUnavailable: 1 or with more replicas than minAvailable", pod_forecast,
                   cluster)};
  }
  return {"BudgetExhausted",
          fmt::format("budget {} ({} healthy, {} needed) has no room for it in time, so {}", budget.name,
                      budget.current_healthy, budget.desired_healthy, outcome),
          pod_forecast.pod->ready
              ? or_replace("get the other replicas Ready, spread them over more nodes, or widen the budget",
                           pod_forecast, cluster)
              : "set unhealthyPodEvictionPolicy: AlwaysAllow on the budget"};
}

// How many of each Job's pods would be disrupted.
using Disruptions = std::map<const JobLimits*, std::int64_t>;

void examine_placement(const PodForecast& pod_forecast, std::vector<Finding>& found) {
  if (pod_forecast.placement.kind == Placement::Kind::NoRoom) {
    found.push_back({"NoRoom", "its replacement would find no node, of " + pod_forecast.placement.why,
                     "add nodes that it can run on, or have an autoscaler do that first with --make-room"});
  } else if (pod_forecast.placement.kind == Placement::Kind::Pinned) {
    found.push_back({"PinnedToNode", pod_forecast.placement.why + ", so it is down until the node is back",
                     "keep a replica on another node, or let it run elsewhere"});
  }
}

void examine_job(const JobLimits* job, const Disruptions& disruptions, std::vector<Finding>& found) {
  if (job != nullptr && !job->ignores_disruptions && disruptions.contains(job) &&
      disruptions.at(job) > job->retries_left) {
    found.push_back(
        {"JobFails", "the disruption counts as a failure, and its Job has no retry left for it",
         "give the Job a podFailurePolicy that ignores the condition DisruptionTarget, or annotate its pods "
         "with lifeboat.sh/drain: wait"});
  }
}

std::string_view why_none_serves(const Pod& pod, const ClusterSnapshot& cluster) {
  const std::vector<const Pod*>& replicas = cluster.replicas_of(pod);
  if (replicas.size() == 1) {
    return "it is the only replica";
  }
  const bool are_together =
      std::ranges::all_of(replicas, [&](const Pod* each) { return !each->ready || each->node_name == pod.node_name; });
  return are_together ? "every Ready replica is on one node" : "all its replicas would be down at once";
}

std::vector<Finding> examine(const PodForecast& pod_forecast, const Forecast& node, const Disruptions& disruptions,
                             const ClusterSnapshot& cluster) {
  const Pod& pod = *pod_forecast.pod;
  std::vector<Finding> found;
  if (const std::string spec_error = handling_of(pod, {}).annotation_error; !spec_error.empty()) {
    found.push_back({"InvalidAnnotation", spec_error + ", so it is ignored", "correct the annotation"});
  }
  if (pod_forecast.stays_through_reboot) {
    found.push_back(
        {"DownDuringReboot",
         fmt::format("it {}, so it stays on the node, and is down until that is back",
                     pod.is_unmanaged() ? "has no controller" : "has an emptyDir on disk"),
         "if nothing is lost with it, annotate it cluster-autoscaler.kubernetes.io/safe-to-evict: \"true\""});
  }
  const auto is_here = [&](const Pod* each) { return !each->is_serving() || each->node_name == pod.node_name; };
  if (pod_forecast.stays_through_reboot && pod.ready && settling_id_of(pod) &&
      std::ranges::all_of(cluster.replicas_of(pod), is_here)) {
    found.push_back({"LoneReplica", "every Ready replica stays on the node, so nothing serves until that is back",
                     "keep a replica on another node"});
  }
  if (pod_forecast.end == PodForecast::End::Stays || pod.finished) {
    return found;
  }
  if (node.readiness != Readiness::Ready) {
    found.push_back({"NodeUnreachable",
                     "its node is not Ready, so it may go on running unseen, and keep its name and its volumes",
                     "bring the node back, or once its machine is off, delete the Node or taint it "
                     "node.kubernetes.io/out-of-service=nodeshutdown:NoExecute"});
  }
  if (pod.deletion) {
    return found;
  }
  examine_placement(pod_forecast, found);
  if (pod_forecast.moves > 0) {
    examine_job(cluster.job_of(pod), disruptions, found);
  }
  if (pod_forecast.refused_to_the_last) {
    found.push_back(blame_budgets(pod_forecast, cluster));
  }
  if (pod_forecast.stopped_after && pod_forecast.grace < pod.grace) {
    found.push_back(
        {"GraceCutShort",
         fmt::format("its grace period is {}, and it would get {}", format_duration(pod.grace),
                     format_duration(pod_forecast.grace)),
         "make it stop sooner and lower terminationGracePeriodSeconds, or keep it off nodes with so short a notice"});
  }
  const bool is_owned = !pod.owner_kind.empty() || pod.is_detached();
  if (pod_forecast.leaves_none_serving && is_owned && pod.owner_kind != "Job" && !pod.from_daemon_set) {
    const bool lone = cluster.replicas_of(pod).size() == 1;
    found.push_back({"LoneReplica",
                     fmt::format("{}, so nothing serves until a replacement is Ready", why_none_serves(pod, cluster)),
                     or_replace(lone ? "run a second replica on another node" : "spread the replicas over nodes",
                                pod_forecast, cluster)});
  }
  if (!is_owned && !pod.is_safe_to_evict) {
    found.push_back({"Unmanaged", "it has no controller, so nothing would re-create it",
                     "run it under a Deployment, StatefulSet or Job"});
  }
  if (pod.has_local_data) {
    found.push_back({"LocalData", "the data in its emptyDir volumes would be lost",
                     "keep whatever must survive on a PersistentVolume"});
  }
  return found;
}

}  // namespace

std::vector<Restart> find_restarts(const std::vector<Forecast>& forecasts, bool each_alone) {
  std::map<WorkloadId, std::set<Time>> turns;
  std::map<WorkloadId, std::size_t> times;
  for (const Forecast& node : forecasts) {
    for (const PodForecast& each : node.pods) {
      const auto gang = gang_id_of(*each.pod);
      const auto id = gang ? gang : workload_id_of(*each.pod);
      if (each.moves > 0 && each.pod->is_living() && id && (gang || id->is_job())) {
        turns[*id].insert(each.stopped_in_turns.begin(), each.stopped_in_turns.end());
        times[*id] = each_alone ? 1 : std::max({times[*id], turns[*id].size(), static_cast<std::size_t>(each.moves)});
      }
    }
  }
  return collect(times, [](const auto& entry) {
    return Restart{entry.first.namespace_name, entry.first.short_text(), entry.second};
  });
}

HurtPods find_hurt(const std::vector<Forecast>& forecasts, const std::vector<Risk>& risks, bool has_deadline) {
  HurtPods hurt;
  for (const Forecast& node : forecasts) {
    for (const PodForecast& each : node.pods) {
      HurtPod pod = each.hurt;
      pod.workload = workload_of(*each.pod);
      if (each.end == PodForecast::End::Stuck && has_deadline) {
        pod.add(Harm::LeftAtDeadline);
      }
      if (pod.harms.any()) {
        hurt[each.pod->full_name()] = pod;
      }
    }
  }
  for (const Risk& risk : risks) {
    if (risk.kind == "LoneReplica" || risk.kind == "JobFails") {
      HurtPod& pod = hurt[risk.namespace_name + "/" + *risk.pods.begin()];
      pod.workload = risk.workload;
      pod.add(risk.kind == "JobFails" ? Harm::JobFailed : Harm::Outage);
    }
  }
  return hurt;
}

std::vector<Risk> find_risks(const std::vector<Forecast>& forecasts, const ClusterSnapshot& cluster, bool each_alone) {
  Disruptions disruptions;
  const auto count_disruptions = [&](const Forecast& each) {
    for (const PodForecast& pod_forecast : each.pods) {
      if (const JobLimits* job =
              pod_forecast.pod->finished || pod_forecast.moves == 0 ? nullptr : cluster.job_of(*pod_forecast.pod)) {
        disruptions[job] += pod_forecast.moves;
      }
    }
  };
  std::ranges::for_each(forecasts, count_disruptions);
  std::map<std::tuple<std::string, std::string, std::string>, Risk> by_workload;
  for (const Forecast& each : forecasts) {
    if (each_alone) {
      disruptions.clear();
      count_disruptions(each);
    }
    for (const PodForecast& pod_forecast : each.pods) {
      const Pod& pod = *pod_forecast.pod;
      for (Finding& finding : examine(pod_forecast, each, disruptions, cluster)) {
        const Risk first{.namespace_name = pod.namespace_name,
                         .workload = workload_of(pod),
                         .kind = std::move(finding.kind),
                         .problem = std::move(finding.problem),
                         .fix = std::move(finding.fix)};
        Risk& risk = by_workload.try_emplace({first.namespace_name, first.workload, first.kind}, first).first->second;
        risk.pods.insert(pod.name);
        risk.nodes.insert(each.node_name);
      }
    }
  }
  return collect(by_workload, [](auto& entry) { return std::move(entry.second); });
}

}  // namespace lifeboat
