#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kube/client.hpp"

// For the status of Lifeboat's own resources. `before` is the status as it is stored.
namespace lifeboat::kube {

// It keeps its transition time for as long as it keeps its status.
json::object encode_condition(JsonView before, std::string_view type, bool holds, std::string_view reason,
                              std::string_view message, Time now);

// Empty if the object at `path` has that status already.
std::optional<Call> patch_status(const std::string& path, JsonView before, const json::object& status);

}  // namespace lifeboat::kube
