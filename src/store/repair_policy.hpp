#pragma once

#include <optional>
#include <string>

#include "core/repair/repair_plan.hpp"
#include "kube/client.hpp"

// The RepairPolicy resource, which docs/repair.md describes.
namespace lifeboat::store {

constexpr std::string_view policies_path = "/apis/lifeboat.sh/v1alpha1/repairpolicies";

RepairPolicy decode_policy(JsonView object);

// The merge patch that brings the policy's status up to date, if it is not.
std::optional<kube::Call> status_patch(const RepairPolicy& policy, const RepairPlan& plan, Time now);

}  // namespace lifeboat::store
