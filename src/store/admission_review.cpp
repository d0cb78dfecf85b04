#include "store/admission_review.hpp"

#include "runtime/json.hpp"
#include "store/eviction.hpp"

namespace lifeboat::store {

Result<EvictionReview> decode_eviction_review(std::string_view body) {
  const auto document = parse_json(body);
  RETURN_IF_ERROR(document);
  const JsonView request = JsonView(*document)["request"];
  if (request["resource"]["resource"].text() != "pods" || request["subResource"].text() != "eviction" ||
      request["operation"].text() != "CREATE") {
    return fail("this is not the AdmissionReview of an eviction");
  }
  const JsonView options = request["object"]["deleteOptions"];
  const JsonView annotations = request["object"]["metadata"]["annotations"];
  return EvictionReview{.uid = request["uid"].text(),
                        .user = request["userInfo"]["username"].text(),
                        .namespace_name = request["namespace"].text(),
                        .pod_name = request["name"].text(),
                        .pod_uid = options["preconditions"]["uid"].text(),
                        .is_dry_run = request["dryRun"].is_true() || !options["dryRun"].items().empty(),
                        .is_own = annotations[own_eviction_key].exists(),
                        .is_check = annotations[guard_check_key].exists()};
}

std::string encode_review_answer(const EvictionReview& review, std::string_view refusal) {
  json::object response{{"uid", review.uid}, {"allowed", refusal.empty()}};
  if (!refusal.empty()) {
    response["status"] = json::object{{"code", 429}, {"reason", "TooManyRequests"}, {"message", refusal}};
  }
  return to_json(json::object{
      {"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"response", std::move(response)}});
}

}  // namespace lifeboat::store
