#include <algorithm>
#include <array>

#include "providers/machine_api/guard.hpp"
#include "providers/machine_api/platform.hpp"
#include "store/objects.hpp"

namespace lifeboat::providers {
namespace {

constexpr std::string_view cluster_api_hooks = "pre-drain.delete.hook.machine.cluster.x-k8s.io";
constexpr std::string_view cluster_api_hook = "pre-drain.delete.hook.machine.cluster.x-k8s.io/lifeboat";
// What OpenShift makes of our hook when it hands a Machine over to Cluster API.
constexpr std::string_view mirrored_hook = "pre-drain.delete.hook.machine.cluster.x-k8s.io/lifeboat-drain";
constexpr std::string_view cluster_label = "cluster.x-k8s.io/cluster-name";
constexpr std::string_view remediate = "cluster.x-k8s.io/remediate-machine";
constexpr std::string_view cluster_api_no_drain = "machine.cluster.x-k8s.io/exclude-node-draining";

std::optional<Seconds> cluster_api_drain_timeout(JsonView spec) {
  const auto seconds = spec["deletion"]["nodeDrainTimeoutSeconds"].integer();
  const Seconds timeout =
      seconds ? std::min(Seconds{*seconds}, longest_duration)
              : std::chrono::ceil<Seconds>(parse_duration(spec["nodeDrainTimeout"].text()).value_or(0s));
  return timeout > 0s ? std::optional(timeout) : std::nullopt;
}

std::string group_by(const LabelSet& labels) {
  for (const std::string_view key : {"cluster.x-k8s.io/deployment-name", "cluster.x-k8s.io/pool-name",
                                     "cluster.x-k8s.io/control-plane-name", "cluster.x-k8s.io/set-name"}) {
    if (const auto value = labels.find(key)) {
      return fmt::format("{}={}", key, *value);
    }
  }
  return "";
}

Machine decode_cluster_api(JsonView object) {
  Machine machine = decode_common(object);
  const JsonView annotations = object["metadata"]["annotations"];
  const JsonView status = object["status"];
  // v1beta1 shows the newer conditions apart from its own.
  const JsonView conditions = status["v1beta2"].exists() ? status["v1beta2"]["conditions"] : status["conditions"];
  const std::string stage = store::condition_in(conditions, "Deleting")["reason"].text();
  machine.is_paused = machine.is_paused || store::status_of(conditions, "Paused") == "True";
  machine.cluster_name = object["spec"]["clusterName"].text();
  set_if_empty(machine.cluster_name, machine.labels.find(cluster_label).value_or(""));
  machine.group = group_by(machine.labels);
  // In a rollout, the replacement is another MachineSet's.
  if (const auto deployment = machine.labels.find("cluster.x-k8s.io/deployment-name")) {
    machine.owner = owner_key(machine.api_version, "MachineDeployment", machine.namespace_name, *deployment);
  }
  machine.is_control_plane = machine.labels.contains("cluster.x-k8s.io/control-plane");
  machine.is_updating = status["phase"].text() == "Updating";
  machine.awaits_remediation = annotations[remediate].exists();
  machine.skips_drain = annotations[cluster_api_no_drain].exists();
  machine.skips_repair = annotations["cluster.x-k8s.io/skip-remediation"].exists();
  machine.is_off = machine.is_deleted && (stage == "WaitingForBootstrapDeletion" || stage == "DeletingNode");
  machine.drain_timeout = cluster_api_drain_timeout(object["spec"]);
  for (const std::string_view key : annotations.keys()) {
    if (key == cluster_api_hook) {
      machine.has_our_hook = true;
    } else if (key.starts_with(cluster_api_hooks) && key != mirrored_hook) {
      machine.other_hooks.push_back(
          {.name = std::string(key.substr(key.find('/') + 1)), .owner = annotations[key].text()});
    }
  }
  return machine;
}

json::value set_cluster_api_hook(const Machine& machine, bool present) {
  json::value patch = annotation_patch(cluster_api_hook, present ? json::value(hook_owner) : json::value());
  if (machine.is_deleted) {
    patch.at("metadata").at("annotations").as_object()[mirrored_hook] = nullptr;
  }
  return patch;
}

// A control plane checks its quorum before it deletes a Machine, and a DELETE of ours would get round that.
json::value ask_control_plane(const Machine& machine) {
  return machine.is_control_plane && machine.is_recreated ? annotation_patch(remediate, "") : json::value();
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
                                     .request_termination = ask_control_plane,
                                     .make_guard = make_cluster_guard,
                                     .cluster_label = cluster_label,
                                     .hides_power = true};
  return platform;
}

}  // namespace lifeboat::providers
