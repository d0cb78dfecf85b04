#include "providers/machine_api/platform.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/text.hpp"
#include "store/objects.hpp"

namespace lifeboat::providers {
namespace {

constexpr std::string_view hook_owner = "lifeboat";
constexpr std::string_view openshift_hook = "lifeboat.sh/drain";
constexpr std::string_view openshift_no_drain = "machine.openshift.io/exclude-node-draining";
constexpr std::string_view cluster_api_hooks = "pre-drain.delete.hook.machine.cluster.x-k8s.io";
constexpr std::string_view cluster_api_hook = "pre-drain.delete.hook.machine.cluster.x-k8s.io/lifeboat";
constexpr std::string_view cluster_api_no_drain = "machine.cluster.x-k8s.io/exclude-node-draining";
constexpr std::string_view karpenter_deadline = "karpenter.sh/nodeclaim-termination-timestamp";

Machine decode_common(JsonView object) {
  const JsonView metadata = object["metadata"];
  return {.api_version = object["apiVersion"].text(),
          .namespace_name = metadata["namespace"].text(),
          .name = metadata["name"].text(),
          .uid = metadata["uid"].text(),
          .resource_version = metadata["resourceVersion"].text(),
          .node_name = object["status"]["nodeRef"]["name"].text(),
          .provider_id = object["spec"]["providerID"].text(),
          .is_deleted = metadata["deletionTimestamp"].exists(),
          .is_paused = metadata["annotations"]["cluster.x-k8s.io/paused"].exists() ||
                       store::status_of(object["status"]["conditions"], "Paused") == "True",
          .is_recreated = std::ranges::any_of(metadata["ownerReferences"].items(),
                                              [](JsonView owner) { return owner["controller"].is_true(); })};
}

std::string reason_of(JsonView conditions, std::string_view type) {
  const auto all = conditions.items();
  const auto found = std::ranges::find(all, type, [](JsonView each) { return each["type"].text(); });
  return found == all.end() ? "" : (*found)["reason"].text();
}

Machine decode_openshift(JsonView object) {
  constexpr std::array<std::string_view, 4> off_states = {"stopped", "terminated", "deallocated", "deleted"};
  Machine machine = decode_common(object);
  const JsonView annotations = object["metadata"]["annotations"];
  const JsonView status = object["status"];
  const std::string authority = status["authoritativeAPI"].text();
  machine.is_paused = machine.is_paused || authority == "ClusterAPI" || authority == "Migrating";
  machine.skips_drain = annotations[openshift_no_drain].exists();
  machine.is_off =
      std::ranges::count(off_states, to_lower(annotations["machine.openshift.io/instance-state"].text())) > 0 ||
      reason_of(status["conditions"], "InstanceExists") == "InstanceMissing";
  for (const JsonView hook : object["spec"]["lifecycleHooks"]["preDrain"].items()) {
    if (hook["name"].text() == openshift_hook) {
      machine.has_our_hook = true;
    } else {
      machine.other_hooks.push_back({.name = hook["name"].text(), .owner = hook["owner"].text()});
    }
  }
  return machine;
}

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

Machine decode_node_claim(JsonView object) {
  Machine machine = decode_common(object);
  machine.node_name = object["status"]["nodeName"].text();
  machine.provider_id = object["status"]["providerID"].text();
  machine.is_recreated = true;  // Karpenter makes nodes for the pods that need them.
  machine.termination_time = object["metadata"]["annotations"][karpenter_deadline].time();
  return machine;
}

json::value annotation_patch(std::string_view key, json::value value) {
  json::object patch;
  patch["metadata"].emplace_object()["annotations"].emplace_object()[key] = std::move(value);
  return patch;
}

json::value set_openshift_hook(const Machine& machine, bool present) {
  json::array hooks;
  for (const DrainHook& hook : machine.other_hooks) {
    hooks.push_back(json::object{{"name", hook.name}, {"owner", hook.owner}});
  }
  if (present) {
    hooks.push_back(json::object{{"name", openshift_hook}, {"owner", hook_owner}});
  }
  json::object patch;
  patch["spec"].emplace_object()["lifecycleHooks"].emplace_object()["preDrain"] =
      hooks.empty() ? json::value() : json::value(hooks);
  return patch;
}

json::value set_cluster_api_hook(const Machine& /*machine*/, bool present) {
  return annotation_patch(cluster_api_hook, present ? json::value(hook_owner) : json::value());
}

// On OpenShift the annotation also skips other owners' hooks, one of which guards etcd's quorum.
json::value skip_openshift_drain(const Machine& machine, Time /*now*/) {
  return machine.skips_drain || !machine.other_hooks.empty() ? json::value() : annotation_patch(openshift_no_drain, "");
}

json::value skip_cluster_api_drain(const Machine& machine, Time /*now*/) {
  return machine.skips_drain ? json::value() : annotation_patch(cluster_api_no_drain, "");
}

json::value skip_karpenter_drain(const Machine& machine, Time now) {
  return machine.termination_time.value_or(Time::max()) <= now
             ? json::value()
             : annotation_patch(karpenter_deadline, json::string(format_whole_seconds(now)));
}

std::string path_of(const Platform& platform, const Machine& machine) {
  const std::string space =
      machine.namespace_name.empty() ? "" : "/namespaces/" + net::url_encode(machine.namespace_name);
  return fmt::format("/apis/{}{}/{}/{}", machine.api_version, space, platform.resource, net::url_encode(machine.name));
}

}  // namespace

const Platform& openshift() {
  static constexpr std::array<std::string_view, 1> versions = {"v1beta1"};
  static constexpr Platform platform{"openshift",        "Machine",          "machine.openshift.io",
                                     versions,           "machines",         decode_openshift,
                                     kubelet_conditions, set_openshift_hook, skip_openshift_drain};
  return platform;
}

const Platform& cluster_api() {
  static constexpr std::array<std::string_view, 2> versions = {"v1beta2", "v1beta1"};
  static constexpr Platform platform{"cluster-api",
                                     "Machine",
                                     "cluster.x-k8s.io",
                                     versions,
                                     "machines",
                                     decode_cluster_api,
                                     kubelet_conditions,
                                     set_cluster_api_hook,
                                     skip_cluster_api_drain};
  return platform;
}

const Platform& karpenter() {
  static constexpr std::array<std::string_view, 1> versions = {"v1"};
  static constexpr Platform platform{"karpenter",    "NodeClaim",  "karpenter.sh",
                                     versions,       "nodeclaims", decode_node_claim,
                                     eks_conditions, nullptr,      skip_karpenter_drain};
  return platform;
}

kube::Call patch_machine(const Platform& platform, const Machine& machine, json::value patch) {
  json::value& metadata = patch.get_object()["metadata"];
  (metadata.is_object() ? metadata.get_object() : metadata.emplace_object())["resourceVersion"] =
      machine.resource_version;
  return {.method = "PATCH",
          .path = path_of(platform, machine),
          .body = to_json(patch),
          .content_type = kube::content_type::merge_patch};
}

kube::Call delete_machine(const Platform& platform, const Machine& machine) {
  return {.method = "DELETE",
          .path = path_of(platform, machine),
          .body = to_json(json::object{{"preconditions", json::object{{"uid", machine.uid}}}}),
          .priority = {.purpose = kube::Purpose::Status}};
}

}  // namespace lifeboat::providers
