#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/services.hpp"

// A drain can leave things on pods, and a controller on Nodes and Machines. They are found by listing, so it does not
// matter how the work ended, or which process was running then. An empty `node_name` means all nodes.
namespace lifeboat::engine {

// The request that takes something of Lifeboat's off one object.
struct Removal {
  std::string object;
  std::function<Task<kube::ApiResult<json::value>>()> send;
};
Removal removal_by(kube::Client& client, std::string object, kube::Call call);

// Sends the removals that `find` asks for, goes on past one object's failure, and returns the objects' names. `what`
// completes "would ...". `on_removed` is told of each at once.
Task<kube::ApiResult<std::vector<std::string>>> remove_all(kube::Client& client, Effects& effects, kube::Query query,
                                                           std::string what,
                                                           std::function<std::optional<Removal>(JsonView)> find,
                                                           std::function<void(const std::string&)> on_removed = {});

// These run once, whatever the nodes are doing. For the first two, no names means all nodes.
using Removed = Task<kube::ApiResult<std::vector<std::string>>>;
Removed give_pods_back(kube::Client& client, Effects& effects, std::set<std::string> node_names);
Removed remove_placeholders(kube::Client& client, Effects& effects, std::set<std::string> node_names);
Task<kube::ApiResult<>> remove_leave_by(kube::Client& client, Effects& effects, std::set<std::string> node_names);

// While the result is held, these give pods back and delete placeholders on each node whose drain is over.
std::shared_ptr<void> sweep_detached_pods(const Services& services, const Log& log, const std::string& node_name);
std::shared_ptr<void> sweep_placeholders(const Services& services, const Log& log, const std::string& node_name);

}  // namespace lifeboat::engine
