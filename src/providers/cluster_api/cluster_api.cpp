#include "providers/cluster_api/cluster_api.hpp"

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "store/objects.hpp"

namespace lifeboat::providers {
namespace {

constexpr std::string_view cluster_api_hooks = "pre-drain.delete.hook.machine.cluster.x-k8s.io";
constexpr std::string_view cluster_api_hook = "pre-drain.delete.hook.machine.cluster.x-k8s.io/lifeboat";
constexpr std::string_view cluster_api_no_drain = "machine.cluster.x-k8s.io/exclude-node-draining";

std::optional<Seconds> cluster_api_drain_timeout(JsonView spec) {
  const auto seconds = spec["deletion"]["nodeDrainTimeoutSeconds"].integer();
  const Seconds timeout =
      seconds ? std::min(Seconds{*seconds}, longest_duration)
              : std::chrono::ceil<Seconds>(parse_duration(spec["nodeDrainTimeout"].text()).value_or(0s));
  return timeout > 0s ? std::optional(timeout) : std::nullopt;
}

Machine decode_cluster_api(JsonView object) {
  Machine machine = decode_common(object);
  const JsonView annotations = object["metadata"]["annotations"];
  const JsonView status = object["status"];
  // v1beta1 shows the newer conditions apart from its own.
  const JsonView conditions = status["v1beta2"].exists() ? status["v1beta2"]["conditions"] : status["conditions"];
  const std::string stage = reason_of(conditions, "Deleting");
  machine.is_paused = machine.is_paused || store::status_of(conditions, "Paused") == "True";
  machine.skips_drain = annotations[cluster_api_no_drain].exists();
  machine.skips_repair = annotations["cluster.x-k8s.io/skip-remediation"].exists();
  machine.is_off = machine.is_deleted && (stage == "WaitingForBootstrapDeletion" || stage == "DeletingNode");
  machine.drain_timeout = cluster_api_drain_timeout(object["spec"]);
  for (const std::string_view key : annotations.keys()) {
    if (key == cluster_api_hook) {
      machine.has_our_hook = true;
    } else if (key.starts_with(cluster_api_hooks)) {
      machine.other_hooks.push_back(
          {.name = std::string(key.substr(key.find('/') + 1)), .owner = annotations[key].text()});
    }
  }
  return machine;
}

json::value set_cluster_api_hook(const Machine& /*machine*/, bool present) {
  return annotation_patch(cluster_api_hook, present ? json::value(hook_owner) : json::value());
}

json::value skip_cluster_api_drain(const Machine& machine, Time /*now*/) {
  return machine.skips_drain ? json::value() : annotation_patch(cluster_api_no_drain, "");
}

}  // namespace

const Platform& cluster_api() {
  static constexpr auto versions = std::to_array<std::string_view>({"v1beta2", "v1beta1"});
  static constexpr Platform platform{.name = "cluster-api",
                                     .kind = "Machine",
                                     .group = "cluster.x-k8s.io",
                                     .versions = versions,
                                     .resource = "machines",
                                     .decode = decode_cluster_api,
                                     .default_conditions = kubelet_conditions,
                                     .set_hook = set_cluster_api_hook,
                                     .skip_platform_drain = skip_cluster_api_drain,
                                     .hides_power = true};
  return platform;
}

}  // namespace lifeboat::providers
