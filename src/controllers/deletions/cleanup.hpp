#pragma once

#include <functional>
#include <string>

#include "providers/machine_api/platform.hpp"

// A hook or a finalizer that nobody serves any more blocks a deletion for good, so they are taken back when their flag
// is turned off, and before uninstalling.
namespace lifeboat::deletions {

struct Cleanup {
  kube::Client& client;
  engine::Effects& effects;
  Log log;
  providers::Scope scope;
  // Whether one that is held by the controller of that name is to go. The name is empty where none is stored.
  std::function<bool(const std::string&)> is_to_go;
};

// Each logs what it removes, goes on past one object's failure, and returns the names of the objects.
Task<kube::ApiResult<std::vector<std::string>>> remove_hooks(Cleanup cleanup, const providers::Platform& platform);
Task<kube::ApiResult<std::vector<std::string>>> remove_finalizers(Cleanup cleanup);

// For a controller without that --machine-api. It may lack the right to Machines altogether, which is no fault.
Task<> sweep_hooks(const providers::Services& services, const providers::Platform& platform);

}  // namespace lifeboat::deletions
