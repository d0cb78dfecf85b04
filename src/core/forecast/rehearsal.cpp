#include "core/forecast/rehearsal.hpp"

#include <fmt/core.h>

#include "core/forecast/risks.hpp"
#include "core/report/events.hpp"

namespace lifeboat {
namespace {

std::string what_would_happen(const PodForecast& each) {
  if (!each.stopped_after) {
    return each.why.empty() ? "hold the drain up" : "hold the drain up: " + each.why;
  }
  const std::string_view how = each.end == PodForecast::End::Deleted ? "deleted past its budget" : "evicted";
  return fmt::format("be {}{} after {}, with {} of grace",
                     each.end == PodForecast::End::Replaced ? "replaced first, and " : "", how,
                     format_duration(std::chrono::round<Seconds>(*each.stopped_after)), format_duration(each.grace));
}

void add_workload(ClusterSnapshot& cluster, const WorkloadId& id, const WorkloadView& view, const Node& node) {
  ClusterSnapshot::Space& space = cluster.space(id.namespace_name);
  if (view.owner != nullptr) {
    space.workloads[id.short_text()] = *view.owner;
  }
  if (!view.refusal.empty()) {
    cluster.unread_kinds[id.kind] = view.refusal;
  }
  append(space.services, view.services);
  space.exclusive_claims.insert(view.exclusive_claims.begin(), view.exclusive_claims.end());
  for (const Pod* replica : view.replicas) {
    if (replica->node_name != node.name) {
      cluster.add(*replica);
    }
  }
}

}  // namespace

std::vector<KubeEvent> rehearse(const Plan& plan, const std::vector<const Pod*>& pods, const WorkloadViews& views,
                                const std::map<std::string, std::vector<const Budget*>>& budgets,
                                const EvacuatorPolicy& policy, Time now) {
  ClusterSnapshot cluster;
  cluster.unread_nodes = "a dry run sees no other node";
  cluster.drain_rules = plan.window.rules.by_selector;
  std::ranges::for_each(pods, [&](const Pod* pod) { cluster.add(*pod); });
  for (const auto& [id, view] : views) {
    add_workload(cluster, id, view, plan.node);
  }
  for (const auto& [space, some] : budgets) {
    cluster.space(space).budgets = collect(some, [](const Budget* each) { return *each; });
  }
  cluster.complete_needs();
  const PoolForecast pool = forecast({.nodes = {plan.node}, .policy = policy, .each_alone = true}, cluster, now);
  const HurtPods hurt = find_hurt(pool.nodes, find_risks(pool.nodes, cluster, true), plan.window.deadline.has_value());

  std::vector<KubeEvent> events;
  for (const PodForecast& each : pool.nodes.front().pods) {
    if (each.end != PodForecast::End::Stays) {
      const std::string name = each.pod->full_name();
      events.push_back({.reason = "DryRun",
                        .message = fmt::format("Dry run: pod {} would {}", name, what_would_happen(each)),
                        .warning = hurt.contains(name)});
    }
  }
  events.push_back(
      {.reason = "DryRun",
       .message = fmt::format(
           "Dry run: the node would be drained {}, of {}. {}", traits_of(plan.resolved.causes.front().kind).purpose,
           count_of(events.size(), "pod"),
           hurt.empty() ? "None would be hurt, if other nodes have room" : "That would hurt " + describe(hurt)),
       .warning = !hurt.empty()});
  return events;
}

}  // namespace lifeboat
