#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/maintenance/pool_plan.hpp"
#include "core/model/constraints.hpp"
#include "core/model/pod_rule.hpp"
#include "core/repair/repair_plan.hpp"
#include "core/report/evacuation.hpp"
#include "kube/client.hpp"
#include "runtime/json.hpp"

// The Evacuation resource.
namespace lifeboat::store {

constexpr std::string_view evacuations_path = "/apis/lifeboat.sh/v1alpha1/evacuations";

Evacuation decode_evacuation(JsonView object);
json::value spec_of(Evacuation evacuation);

// Each gives way to all other requests.
kube::Call create_evacuation(const Evacuation& evacuation);
kube::Call update_evacuation(const Evacuation& evacuation);
// For one of which nothing more is known than that it is over.
kube::Call end_evacuation(const std::string& name, std::string_view fate, Time now);
kube::Call delete_evacuation(const std::string& name);

// The Maintenance resource, which docs/maintenance.md describes.
constexpr std::string_view maintenances_path = "/apis/lifeboat.sh/v1alpha1/maintenances";

Maintenance decode_maintenance(JsonView object);

// As `lifeboat reboot` makes one.
json::object maintenance_object(const Maintenance& maintenance);
kube::Call delete_maintenance(const Maintenance& maintenance);

// For `restore`: counts a node as skipped that has no Node to store that on.
kube::Call skip_gone_node(const Maintenance& maintenance, const std::string& node_name, Time now);

// The merge patch that brings its status up to date, if it is not.
std::optional<kube::Call> status_patch(const PoolReport& report, Time now);

// The Pause resource, which docs/pause.md describes.
constexpr std::string_view pauses_path = "/apis/lifeboat.sh/v1alpha1/pauses";

Pause decode_pause(JsonView object);
// As `lifeboat pause` makes one.
json::object pause_object(const Pause& pause);
kube::Call delete_pause(const Pause& pause);

// The RepairPolicy resource, which docs/repair.md describes.
constexpr std::string_view policies_path = "/apis/lifeboat.sh/v1alpha1/repairpolicies";

RepairPolicy decode_policy(JsonView object);

// The merge patch that brings the policy's status up to date, if it is not.
std::optional<kube::Call> status_patch(const RepairPolicy& policy, const RepairPlan& plan, Time now);

// The DrainRule resource, which docs/workloads.md describes.
struct DrainRule {
  std::string name;
  std::string resource_version;
  PodRule rule;
  std::string selector_error;
};

DrainRule decode_drain_rule(JsonView object);

// Helm installs a chart's CRDs, and never upgrades them. The API server then drops each field that they lack, unseen.
// By kind.
struct CrdFaults {
  std::vector<std::string> outdated;
  std::vector<std::string> missing;
};

constexpr std::string_view how_to_update_crds =
    "Helm does not upgrade CRDs: run kubectl apply --server-side --force-conflicts -f on the chart's crds/ folder";

// From the server's OpenAPI document, which anyone may read.
Task<kube::ApiResult<CrdFaults>> read_crds(kube::Client& client);
std::string describe(const CrdFaults& faults);

}  // namespace lifeboat::store
