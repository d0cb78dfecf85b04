#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "providers/base/provider.hpp"
#include "providers/machine_api/platform.hpp"

// Every provider that Lifeboat has. A new one is a folder of its own, and a line in table.cpp.
namespace lifeboat::providers {

// Those that keep an object for each machine in Kubernetes.
std::vector<const Platform*> platforms();
// The one with hooks that has that name, as --machine-api gives it, or null.
const Platform* find_hooked_platform(std::string_view name);

}  // namespace lifeboat::providers
