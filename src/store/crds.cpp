#include "core/base/text.hpp"
#include "kube/requests.hpp"
#include "store/custom_resources.hpp"

namespace lifeboat::store {
namespace {

// Each kind, with the field that its spec gained last.
constexpr auto newest_fields = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"DrainRule", "behavior"},
    {"Evacuation", "drainer"},
    {"Maintenance", "soak"},
    {"NodeAgent", "rebootSentinelDelay"},
    {"Pause", "until"},
    {"RepairPolicy", "force"},
});

}  // namespace

Task<kube::ApiResult<CrdFaults>> read_crds(kube::Client& client) {
  const auto document = co_await client.call(
      {.path = "/openapi/v3/apis/lifeboat.sh/v1alpha1", .priority = {.purpose = kube::Purpose::Idle}});
  CO_RETURN_IF_ERROR(kube::ignore_not_found(document));
  const JsonView schemas = document ? JsonView(*document)["components"]["schemas"] : JsonView();
  CrdFaults faults;
  for (const auto& [kind, field] : newest_fields) {
    const JsonView schema = schemas[fmt::format("sh.lifeboat.v1alpha1.{}", kind)];
    if (!schema["properties"]["spec"]["properties"][field].exists()) {
      (schema.exists() ? faults.outdated : faults.missing).emplace_back(kind);
    }
  }
  co_return faults;
}

std::string describe(const CrdFaults& faults) {
  std::vector<std::string> parts;
  if (!faults.outdated.empty()) {
    parts.push_back(fmt::format("The CRDs of {} are older than this release, so their newer fields are dropped",
                                join(faults.outdated, ", ")));
  }
  if (!faults.missing.empty()) {
    parts.push_back(fmt::format("The CRDs of {} are missing", join(faults.missing, ", ")));
  }
  return join(parts, ". ");
}

}  // namespace lifeboat::store
