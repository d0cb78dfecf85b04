#pragma once

#include "core/maintenance/pool_plan.hpp"
#include "kube/client.hpp"

// The Maintenance resource, which docs/maintenance.md describes.
namespace lifeboat::store {

constexpr std::string_view maintenances_path = "/apis/lifeboat.sh/v1alpha1/maintenances";

Maintenance decode_maintenance(JsonView object);

// As `lifeboat reboot` makes one.
json::object maintenance_object(const Maintenance& maintenance);
kube::Call delete_maintenance(const Maintenance& maintenance);

// The merge patch that brings its status up to date, if it is not.
std::optional<kube::Call> status_patch(const PoolReport& report, Time now);

}  // namespace lifeboat::store
