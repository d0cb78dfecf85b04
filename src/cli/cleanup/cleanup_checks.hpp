#pragma once

#include <set>

#include "kube/client.hpp"
#include "runtime/log.hpp"

// Beside a controller that leads, `cleanup` would uncordon the nodes that it is repairing. And a tool that only renders
// the chart runs the uninstall's Job at every install.
namespace lifeboat::cli {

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
