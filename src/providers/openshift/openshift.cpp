#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "providers/machine_api/guard.hpp"
#include "providers/machine_api/platform.hpp"
#include "store/objects.hpp"

namespace lifeboat::providers {
namespace {

// OpenShift copies a hook's name into the key of a Cluster API annotation, where release 0.1's is not valid.
constexpr std::string_view openshift_hook = "lifeboat-drain";
constexpr std::string_view outdated_hook = "lifeboat.sh/drain";
constexpr std::string_view openshift_no_drain = "machine.openshift.io/exclude-node-draining";

Machine decode_openshift(JsonView object) {
  constexpr std::array<std::string_view, 4> off_states = {"stopped", "terminated", "deallocated", "deleted"};
  Machine machine = decode_common(object);
  const JsonView annotations = object["metadata"]["annotations"];
  const JsonView status = object["status"];
  const std::string authority = status["authoritativeAPI"].text();
  machine.is_migrated = authority == "ClusterAPI";
  machine.is_paused = machine.is_paused || machine.is_migrated || authority == "Migrating";
  store::add_labels(machine.labels, object["spec"]["metadata"]["labels"]);
  const auto role = machine.labels.find("machine.openshift.io/cluster-api-machine-role");
  machine.is_control_plane = role == "master" || role == "control-plane";
  if (const JsonView owner = store::controller_of(object); owner["kind"].text().ends_with("MachineSet")) {
    machine.group = fmt::format("{}={}", owner["kind"].text(), owner["name"].text());
  }
  machine.skips_drain = annotations[openshift_no_drain].exists();
  machine.is_off =
      std::ranges::count(off_states, to_lower(annotations["machine.openshift.io/instance-state"].text())) > 0 ||
      store::condition_in(status["conditions"], "InstanceExists")["reason"].text() == "InstanceMissing";
  for (const JsonView hook : object["spec"]["lifecycleHooks"]["preDrain"].items()) {
    if (const std::string name = hook["name"].text(); name == openshift_hook || name == outdated_hook) {
      machine.has_our_hook = true;
      machine.hook_is_outdated = machine.hook_is_outdated || name == outdated_hook;
    } else {
      machine.other_hooks.push_back({.name = hook["name"].text(), .owner = hook["owner"].text()});
    }
  }
  return machine;
}

json::value set_openshift_hook(const Machine& machine, bool present) {
  auto hooks = collect<json::array>(machine.other_hooks, [](const DrainHook& hook) {
    return json::object{{"name", hook.name}, {"owner", hook.owner}};
  });
  if (present) {
    hooks.push_back(json::object{{"name", openshift_hook}, {"owner", hook_owner}});
  }
  return nested({"spec", "lifecycleHooks", "preDrain"}, hooks.empty() ? json::value() : json::value(hooks));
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
                                     .skip_platform_drain = skip_openshift_drain,
                                     .make_guard = make_upgrade_guard,
                                     .waits_for_cordoned_peers = true,
                                     .surge = MachineFacts::Surge::ByDeletion};
  return platform;
}

}  // namespace lifeboat::providers
