#include "store/eviction.hpp"

#include "kube/requests.hpp"

namespace lifeboat::store {

namespace {

kube::Call eviction_of(const Pod& pod, std::string_view annotation, const json::object& options,
                       const std::string& query) {
  json::object metadata = nested({"annotations", annotation}, "true");
  metadata["name"] = pod.name;
  metadata["namespace"] = pod.namespace_name;
  return kube::idempotent_post(
      path_of(pod) + "/eviction" + query,
      json::object{
          {"apiVersion", "policy/v1"}, {"kind", "Eviction"}, {"metadata", metadata}, {"deleteOptions", options}});
}

}  // namespace

kube::Call guard_check(const std::string& namespace_name) {
  // Admission comes before the server looks for the pod.
  return eviction_of({.namespace_name = namespace_name, .name = "lifeboat-check"}, guard_check_key, {},
                     fmt::format("?{}", kube::dry_run_parameter));
}

std::string path_of(const Pod& pod) { return kube::path_of("v1", pod.namespace_name, "pods", pod.name); }

kube::Call removal_of(const Pod& pod, Method method, Seconds grace, bool is_dry_run) {
  // The server retries conflicts on a budget for 10 s before it answers.
  constexpr Duration timeout = 20s;
  const std::string path = path_of(pod);
  const std::string query = is_dry_run ? fmt::format("?{}", kube::dry_run_parameter) : "";
  json::object options{{"gracePeriodSeconds", grace.count()}, {"preconditions", json::object{{"uid", pod.uid}}}};
  if (is_dry_run) {  // With options in the body, a deletion takes none from the query.
    options["dryRun"].emplace_array().emplace_back("All");
  }
  if (method == Method::Delete) {
    return {.method = "DELETE", .path = path + query, .body = to_json(options), .timeout = timeout};
  }
  kube::Call eviction = eviction_of(pod, own_eviction_key, options, query);
  eviction.timeout = timeout;
  return eviction;
}

kube::Call mark_as_disrupted(const Pod& pod, Time now) {
  const json::object condition{{"type", "DisruptionTarget"},
                               {"status", "True"},
                               {"reason", "DeletionByLifeboat"},
                               {"message", "Its node is going away, and it could not be evicted in time"},
                               {"lastTransitionTime", format_whole_seconds(now)}};
  json::object patch{{"metadata", json::object{{"uid", pod.uid}}}};
  patch["status"].emplace_object()["conditions"].emplace_array().push_back(condition);
  return kube::strategic_patch(path_of(pod) + "/status", patch, kube::Purpose::Delete);
}

kube::Call patch_leave_by(const Pod& pod, const std::optional<std::string>& time) {
  json::object patch =
      nested({"metadata", "annotations", drain_annotation::leave_by}, time ? json::value(*time) : nullptr);
  object_at(patch["metadata"])["uid"] = pod.uid;
  return kube::merge_patch(path_of(pod), patch);
}

RemovalAnswer interpret_failed_removal(const kube::ApiError& error) {
  if (error.is_from_admission()) {
    return {.outcome = Outcome::Refused, .text = error.message};
  }
  if (const auto cause = error.cause("DisruptionBudget")) {
    return {.outcome = Outcome::RefusedByBudget, .text = cause->empty() ? error.message : *cause};
  }
  if (error.code == 404 || error.code == 409) {
    // Only the watch says that a pod has gone. Until it does, the pod is tried again.
    return {.text = error.text(), .pod_is_gone = error.is_status};
  }
  if (error.kind == "poddisruptionbudget" || error.message.contains("more than one PodDisruptionBudget")) {
    return {.outcome = Outcome::RefusedByBudget, .text = error.message};
  }
  // A 500 from the server itself can be about this pod, and last. Gateways and overload answer otherwise.
  const bool refused =
      error.is_refusal() || (error.code == 500 && error.is_status) || (error.code == 429 && !error.is_throttling());
  return {.outcome = refused ? Outcome::Refused : Outcome::Undecided, .text = error.text()};
}

}  // namespace lifeboat::store
