#pragma once

#include "engine/effects.hpp"
#include "kube/client.hpp"
#include "providers/base/services.hpp"
#include "runtime/exit_code.hpp"

namespace lifeboat::cli {

// `lifeboat cleanup`. It does all that it can before it fails.
Task<Result<ExitCode>> clean_up(kube::Client& client, kube::Client& machine_client, providers::Scope scope,
                                std::string uninstalled, engine::Effects& effects, Log log);

}  // namespace lifeboat::cli
