#pragma once

#include <cstddef>

#include "providers/machine_api/platform.hpp"
#include "runtime/log.hpp"

namespace lifeboat::deletions {

// Each logs what it removes, goes on past one object's failure, and returns how many it removed.
Task<kube::ApiResult<std::size_t>> remove_hooks(kube::Client& client, const providers::Platform& platform, Log log,
                                                bool dry_run);
Task<kube::ApiResult<std::size_t>> remove_finalizers(kube::Client& client, Log log, bool dry_run);

// For a controller without that --machine-api. It may lack the right to Machines altogether, which is no fault.
Task<> sweep_hooks(kube::Client& client, const providers::Platform& platform, Log log, bool dry_run);

}  // namespace lifeboat::deletions
