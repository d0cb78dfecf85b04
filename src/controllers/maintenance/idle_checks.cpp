#include "controllers/maintenance/idle_checks.hpp"

#include "core/maintenance/pool_health.hpp"
#include "core/pods/replicas.hpp"
#include "kube/paging.hpp"
#include "store/objects.hpp"

namespace lifeboat::maintenance {

engine::StepRequest request_for_step(const Maintenance& maintenance, const Node& node, const Step& step) {
  return {.step = step,
          .node = node,
          .policy_kind = "Maintenance",
          .policy = maintenance.name,
          .policy_uid = maintenance.uid,
          .generation = maintenance.generation};
}

std::vector<engine::StepRequest> requests_for_steps(const Maintenance& maintenance, const Node& node) {
  std::vector<engine::StepRequest> requests;
  for (const Step& step : maintenance.steps) {
    if (!traits_of(step.kind).only_marks) {
      requests.push_back(request_for_step(maintenance, node, step));
    }
  }
  return requests;
}

void IdleChecks::follow(std::vector<PoolReport>& reports, RequeueClock& clock) {
  std::erase_if(entries_, [&](const auto& each) {
    return !each.second.is_running && std::ranges::none_of(reports, [&](const PoolReport& report) {
      return report.maintenance->uid == each.first;
    });
  });
  for (PoolReport& report : reports) {
    const Maintenance& maintenance = *report.maintenance;
    Entry& entry = entries_[maintenance.uid];
    // Each node is checked before its drain, so a run that is moving needs none of this.
    const bool is_moving = report.count_under_way() > 0 || !report.admission.nodes.empty();
    const auto* sample = find_pointer(maintenance.is_standing() ? report.members : report.due,
                                      [](const Node* each) { return each->readiness == Readiness::Ready; });
    if (is_moving || sample == nullptr || !maintenance.spec_error.empty()) {
      entry.warnings.clear();
      entry.checked.reset();
      continue;
    }
    append(report.warnings, entry.warnings);
    const Duration life = entry.warnings.empty() ? 5min : 10s;
    if (!entry.is_running && (!entry.checked || entry.generation != maintenance.generation ||
                              clock.reached_or_requeue(*entry.checked + life))) {
      entry.is_running = true;
      entry.generation = maintenance.generation;
      tasks_.spawn(check(maintenance.uid, requests_for_steps(maintenance, **sample)));
    }
  }
}

Task<> IdleChecks::check(std::string uid, std::vector<engine::StepRequest> requests) {
  std::vector<std::string> warnings;
  for (const engine::StepRequest& request : requests) {
    if (const StepCheck answer = co_await steps_.confirm(request); answer.hold && !answer.is_transient) {
      warnings.push_back(describe_impossible_step(request.step.name(), request.node.name, *answer.hold));
    }
  }
  if (std::string warning = co_await check_replicas(); !warning.empty()) {
    warnings.push_back(std::move(warning));
  }
  Entry& entry = entries_.at(uid);
  entry = {.generation = entry.generation, .checked = services_.client.now(), .warnings = std::move(warnings)};
  on_change_();
}

Task<std::string> IdleChecks::check_replicas() {
  const EvacuatorPolicy& policy = services_.policy;
  if (policy.own_pod_name.empty() || services_.nodes.items().size() < 2) {
    co_return "";
  }
  const std::vector<Pod> pods = (co_await kube::list_all(services_.client,
                                                         {.path = kube::path_of("v1", policy.own_pod_namespace, "pods"),
                                                          .label_selector = "app.kubernetes.io/component=controller"},
                                                         store::decode_pod))
                                    .value_or(std::vector<Pod>{});
  const Pod* own = find_by(pods, policy.own_pod_name, &Pod::name);
  std::vector<std::string> nodes;
  for (const Pod& pod : pods) {
    if (own != nullptr && workload_of(pod) == workload_of(*own) && pod.ready && !pod.deletion) {
      nodes.push_back(pod.node_name);
    }
  }
  co_return describe_crowded_replicas(nodes);
}

}  // namespace lifeboat::maintenance
