#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/ownership.hpp"
#include "kube/client.hpp"
#include "kube/discovered_cache.hpp"
#include "providers/base/provider.hpp"
#include "providers/base/services.hpp"
#include "providers/machine_api/guard.hpp"
#include "providers/machine_api/machine.hpp"

namespace lifeboat::providers {

// How one platform spells its machines. The patches are merge patches, and null where there is nothing to do.
struct Platform {
  std::string_view name;
  std::string_view kind;
  std::string_view group;
  std::span<const std::string_view> versions;  // Most wanted first.
  std::string_view resource;
  Machine (*decode)(JsonView);
  std::span<const BadCondition> (*default_conditions)();
  json::value (*set_hook)(const Machine&, bool present);  // Null if the platform has no hooks.
  json::value (*skip_platform_drain)(const Machine&, Time now);
  // For a machine that is not simply to be deleted.
  json::value (*request_termination)(const Machine&) = nullptr;
  std::unique_ptr<Guard> (*make_guard)(const Services&, const Guard::Needs&) = nullptr;  // Null if it is not needed.
  std::string_view cluster_label;         // If its API server can hold the machines of several clusters.
  bool hides_power = false;               // Its machines do not show that their instance has been stopped.
  bool waits_for_cordoned_peers = false;  // It drains a control-plane node only while no other is cordoned.
  bool awaits_node_deletion = false;      // Its machine stays until its Node has gone.

  // ByDeletion: it starts a replacement as soon as a machine is deleted. ByPlaceholders: it starts one for pending
  // pods.
  MachineFacts::Surge surge = MachineFacts::Surge::None;

  // Karpenter runs in the cluster that it serves, and sees to nodes that never join itself.
  [[nodiscard]] bool has_hooks() const { return set_hook != nullptr; }
  [[nodiscard]] kube::Resource related(std::string_view plural) const {
    return {.group = std::string(group), .versions = {versions.begin(), versions.end()}, .name = std::string(plural)};
  }
};

// For this cluster's machines. In a management cluster the server picks them out. Otherwise all are read, since one of
// another cluster's can still bear our hook.
kube::DiscoveredQuery query_for(const Platform& platform, const Scope& scope);
bool is_in_scope(const Platform& platform, const Machine& machine, const Scope& scope);

constexpr std::string_view hook_owner = "lifeboat";

// For the platforms' own files.
Machine decode_common(JsonView object);
// "API-VERSION KIND NAMESPACE NAME".
std::string owner_key(std::string_view api_version, std::string_view kind, std::string_view namespace_name,
                      std::string_view name);

json::value annotation_patch(std::string_view key, json::value value);

// Adds our hook in the name of that controller, or with none removes it. `more` is a patch of annotations, or null.
kube::Call patch_hook(const Platform& platform, const Machine& machine, const std::optional<std::string>& owner,
                      const json::value& more = {});
// Under the Machine's resourceVersion, so that what was decided on is what is changed.
kube::Call patch_machine(const Platform& platform, const Machine& machine, json::value patch);
// Has it ended in the way that its platform expects, and only if it is still as it was seen. Empty if that is under
// way.
std::optional<kube::Call> terminate_machine(const Platform& platform, const Machine& machine);

// Karpenter, whose NodeClaims have no hooks: Lifeboat only deletes them.
const Platform& karpenter();

// Cluster API, whose hooks are annotations, and whose two versions keep the same facts in different fields.
const Platform& cluster_api();

// OpenShift's Machine API, whose hooks are a list in the Machine's spec.
const Platform& openshift();

// Every provider that Lifeboat has. A new one is a folder of its own, and a line in table.cpp.
// Those that keep an object for each machine in Kubernetes.
std::vector<const Platform*> platforms();
// The one with hooks that has that name, as --machine-api gives it, or null.
const Platform* find_hooked_platform(std::string_view name);

}  // namespace lifeboat::providers
