#pragma once

#include <set>

#include "engine/effects.hpp"
#include "kube/client.hpp"
#include "providers/base/services.hpp"
#include "runtime/exit_code.hpp"
#include "runtime/log.hpp"

namespace lifeboat::cli {

// `lifeboat cleanup`. It does all that it can before it fails.
Task<Result<ExitCode>> clean_up(kube::Client& client, kube::Client& machine_client, providers::Scope scope,
                                std::string uninstalled, engine::Effects& effects, Log log);

// Beside a controller that leads, `cleanup` would uncordon the nodes that it is repairing. And a tool that only renders
// the chart runs the uninstall's Job at every install.
struct CleanupExtent {
  bool is_still_installed = false;
  std::string only_of;  // Where another install leads: the name of the controller that has been uninstalled.
};

// Waits for a stopped leader's Lease to run out. Fails if a controller leads, or if that cannot be ruled out.
// `uninstalled` is the controller's Deployment, in the client's namespace, or empty. `named` are the Leases of the
// controllers whose marks would be removed.
Task<Result<CleanupExtent>> decide_cleanup(kube::Client& client, std::string uninstalled, std::set<std::string> named,
                                           Log log);

}  // namespace lifeboat::cli
