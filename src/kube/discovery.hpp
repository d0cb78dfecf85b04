#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "kube/client.hpp"

namespace lifeboat::kube {

// The first of the versions in which the server has the resource, if any.
Task<ApiResult<std::optional<std::string>>> discover_version(Client& client, std::string_view group,
                                                             std::span<const std::string_view> versions,
                                                             std::string_view resource);

}  // namespace lifeboat::kube
