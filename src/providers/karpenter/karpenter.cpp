#include <array>

#include "providers/machine_api/guard.hpp"
#include "providers/machine_api/platform.hpp"

namespace lifeboat::providers {
namespace {

constexpr std::string_view karpenter_deadline = "karpenter.sh/nodeclaim-termination-timestamp";

Machine decode_node_claim(JsonView object) {
  Machine machine = decode_common(object);
  machine.node_name = object["status"]["nodeName"].text();
  machine.provider_id = object["status"]["providerID"].text();
  machine.is_recreated = true;  // Karpenter makes nodes for the pods that need them.
  machine.owner =
      owner_key(machine.api_version, "NodePool", "", machine.labels.find("karpenter.sh/nodepool").value_or(""));
  machine.termination_time = object["metadata"]["annotations"][karpenter_deadline].time();
  return machine;
}

json::value skip_karpenter_drain(const Machine& machine, Time now) {
  return machine.termination_time.value_or(Time::max()) <= now
             ? json::value()
             : annotation_patch(karpenter_deadline, json::string(format_whole_seconds(now)));
}

}  // namespace

const Platform& karpenter() {
  static constexpr auto versions = std::to_array<std::string_view>({"v1"});
  static constexpr Platform platform{.name = "karpenter",
                                     .kind = "NodeClaim",
                                     .group = "karpenter.sh",
                                     .versions = versions,
                                     .resource = "nodeclaims",
                                     .decode = decode_node_claim,
                                     .default_conditions = eks_conditions,
                                     .set_hook = nullptr,
                                     .skip_platform_drain = skip_karpenter_drain,
                                     .make_guard = make_budget_guard,
                                     .awaits_node_deletion = true,
                                     .surge = MachineFacts::Surge::ByPlaceholders};
  return platform;
}

}  // namespace lifeboat::providers
