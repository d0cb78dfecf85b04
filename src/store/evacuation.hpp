#pragma once

#include <string>

#include "core/report/evacuation.hpp"
#include "kube/client.hpp"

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

}  // namespace lifeboat::store
