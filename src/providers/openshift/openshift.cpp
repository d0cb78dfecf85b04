#include "providers/openshift/openshift.hpp"

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "store/objects.hpp"

namespace lifeboat::providers {
namespace {

constexpr std::string_view openshift_hook = "lifeboat.sh/drain";
constexpr std::string_view openshift_no_drain = "machine.openshift.io/exclude-node-draining";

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

// On OpenShift the annotation also skips other owners' hooks, one of which guards etcd's quorum.
json::value skip_openshift_drain(const Machine& machine, Time /*now*/) {
  return machine.skips_drain || !machine.other_hooks.empty() ? json::value() : annotation_patch(openshift_no_drain, "");
}

}  // namespace

const Platform& openshift() {
  static constexpr auto versions = std::to_array<std::string_view>({"v1beta1"});
  static constexpr Platform platform{.name = "openshift",
                                     .kind = "Machine",
                                     .group = "machine.openshift.io",
                                     .versions = versions,
                                     .resource = "machines",
                                     .decode = decode_openshift,
                                     .default_conditions = kubelet_conditions,
                                     .set_hook = set_openshift_hook,
                                     .skip_platform_drain = skip_openshift_drain};
  return platform;
}

}  // namespace lifeboat::providers
