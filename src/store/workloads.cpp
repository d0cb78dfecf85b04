#include "store/workloads.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "store/objects.hpp"

namespace lifeboat::store {

Deployment decode_deployment(JsonView object) {
  const JsonView spec = object["spec"];
  const JsonView status = object["status"];
  const JsonView surge = spec["strategy"]["rollingUpdate"]["maxSurge"];
  const JsonView failure = condition_in(status["conditions"], "ReplicaFailure");
  Deployment deployment{
      .selector = decode_selector(spec["selector"]),
      .replicas = spec["replicas"].integer().value_or(1),
      .min_ready = Seconds{spec["minReadySeconds"].integer().value_or(0)},
      .recreates = spec["strategy"]["type"].text() == "Recreate",
      .forbids_surge = surge.integer() == 0 || surge.text() == "0%",
      .failure = failure["status"].text() == "True" ? excerpt(failure["message"].text()) : "",
      .rolling_out = status["updatedReplicas"].integer().value_or(0) < status["replicas"].integer().value_or(0)};
  return kube::with_metadata(object, std::move(deployment));
}

Service decode_service(JsonView object) {
  return {.name = object["metadata"]["name"].text(), .selector = decode_labels(object["spec"]["selector"])};
}

JobLimits decode_job_limits(JsonView object) {
  const JsonView spec = object["spec"];
  JobLimits limits{.retries_left =
                       spec["backoffLimit"].integer().value_or(6) - object["status"]["failed"].integer().value_or(0)};
  if (spec["backoffLimitPerIndex"].integer() == 0) {
    limits.retries_left = 0;
  }
  for (const JsonView rule : spec["podFailurePolicy"]["rules"].items()) {
    if (const JsonView condition = condition_in(rule["onPodConditions"], "DisruptionTarget");
        condition.exists() && condition["status"].text() != "False") {
      const std::string action = rule["action"].text();
      return {.retries_left = action.starts_with("Fail") ? 0 : limits.retries_left,
              .ignores_disruptions = action == "Ignore"};
    }
  }
  return limits;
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
