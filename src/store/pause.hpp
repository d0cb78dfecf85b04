#pragma once

#include "core/model/constraints.hpp"
#include "kube/client.hpp"
#include "runtime/json.hpp"

// The Pause resource, which docs/pause.md describes.
namespace lifeboat::store {

constexpr std::string_view pauses_path = "/apis/lifeboat.sh/v1alpha1/pauses";

Pause decode_pause(JsonView object);
// As `lifeboat pause` makes one.
json::object pause_object(const Pause& pause);
kube::Call delete_pause(const Pause& pause);

}  // namespace lifeboat::store
