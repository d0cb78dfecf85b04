#include "store/workloads.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/model/share.hpp"
#include "kube/requests.hpp"
#include "store/objects.hpp"

namespace lifeboat::store {

namespace {

Workload decode_common(JsonView object) {
  const JsonView spec = object["spec"];
  const JsonView status = object["status"];
  const JsonView failure = condition_in(status["conditions"], "ReplicaFailure");
  return kube::with_metadata(
      object, Workload{.selector = decode_selector(spec["selector"]),
                       .replicas = spec["replicas"].integer().value_or(1),
                       .ready_replicas = status["readyReplicas"].integer().value_or(0),
                       .min_ready = Seconds{spec["minReadySeconds"].integer().value_or(0)},
                       .failure = failure["status"].text() == "True" ? excerpt(failure["message"].text()) : ""});
}

// Kubernetes rounds a percentage down.
std::int64_t max_unavailable_of(JsonView strategy, Share fallback, const Workload& workload) {
  const JsonView stated = strategy["rollingUpdate"]["maxUnavailable"];
  const Share share =
      Share::parse(stated.integer() ? std::to_string(*stated.integer()) : stated.text()).value_or(fallback);
  const auto whole = static_cast<std::size_t>(std::max<std::int64_t>(workload.replicas.value_or(0), 0));
  return static_cast<std::int64_t>(std::max(share.rounded_down(whole), 1UZ));
}

Workload decode_deployment(JsonView object) {
  const JsonView strategy = object["spec"]["strategy"];
  const JsonView status = object["status"];
  const JsonView surge = strategy["rollingUpdate"]["maxSurge"];
  Workload deployment = decode_common(object);
  deployment.recreates = strategy["type"].text() == "Recreate";
  deployment.forbids_surge = surge.integer() == 0 || surge.text() == "0%";
  deployment.rolling_out = status["updatedReplicas"].integer().value_or(0) < status["replicas"].integer().value_or(0);
  if (!deployment.recreates) {
    deployment.max_unavailable = max_unavailable_of(strategy, {.amount = 25, .percent = true}, deployment);
  }
  return deployment;
}

Workload decode_stateful_set(JsonView object) {
  Workload set = decode_common(object);
  set.max_unavailable = max_unavailable_of(object["spec"]["updateStrategy"], {.amount = 1}, set);
  return set;
}

Workload decode_job(JsonView object) {
  const JsonView spec = object["spec"];
  const JsonView status = object["status"];
  // A pod that has failed is counted in two steps.
  const std::int64_t failed =
      status["failed"].integer().value_or(0) + std::ssize(status["uncountedTerminatedPods"]["failed"].items());
  JobLimits limits{.retries_left = spec["backoffLimit"].integer().value_or(6) - failed};
  if (spec["backoffLimitPerIndex"].integer() == 0) {
    limits.retries_left = 0;
  }
  for (const JsonView rule : spec["podFailurePolicy"]["rules"].items()) {
    if (const JsonView condition = condition_in(rule["onPodConditions"], "DisruptionTarget");
        condition.exists() && condition["status"].text() != "False") {
      const std::string action = rule["action"].text();
      limits = {.retries_left = action.starts_with("Fail") ? 0 : limits.retries_left,
                .ignores_disruptions = action == "Ignore"};
      break;
    }
  }
  for (const std::string_view type : {"Failed", "FailureTarget"}) {
    if (const JsonView condition = condition_in(status["conditions"], type); condition["status"].text() == "True") {
      limits.failed_at = condition["lastTransitionTime"].time();
    }
  }
  return kube::with_metadata(object, Workload{.job = limits});
}

constexpr auto watched_kinds =
    std::to_array<WorkloadKind>({{"apps/v1", "Deployment", "deployments", decode_deployment},
                                 {"apps/v1", "StatefulSet", "statefulsets", decode_stateful_set},
                                 {"batch/v1", "Job", "jobs", decode_job}});

}  // namespace

std::span<const WorkloadKind> workload_kinds() { return watched_kinds; }

const WorkloadKind* find_workload_kind(const WorkloadId& id) {
  return find_pointer(watched_kinds, [&](const WorkloadKind& each) {
    return each.kind == id.kind && each.api_version == id.api_version;
  });
}

Task<bool> has_cluster_autoscaler(kube::Client& client) {
  const auto status =
      co_await client.call({.path = kube::path_of("v1", "kube-system", "configmaps", "cluster-autoscaler-status")});
  co_return status || status.error().code != 404;
}

Service decode_service(JsonView object) {
  return {.name = object["metadata"]["name"].text(), .selector = decode_labels(object["spec"]["selector"])};
}

bool is_exclusive_claim(JsonView object) {
  // A claim that also allows ReadOnlyMany is still attached for writing.
  const std::vector<std::string> modes = object["spec"]["accessModes"].texts();
  return std::ranges::count(modes, "ReadWriteMany") == 0 && modes != std::vector<std::string>{"ReadOnlyMany"};
}

std::string encode_selector(const std::vector<Requirement>& selector) {
  using enum Requirement::Operator;
  std::vector<std::string> terms;
  for (const Requirement& term : selector) {
    if (term.op == In || term.op == NotIn) {
      terms.push_back(fmt::format("{} {} ({})", term.key, term.op == In ? "in" : "notin", join(term.values, ",")));
    } else {
      terms.push_back((term.op == Exists ? "" : "!") + term.key);
    }
  }
  return join(terms, ",");
}

}  // namespace lifeboat::store
