#pragma once

#include <map>
#include <set>
#include <string>

#include "machines/owners.hpp"
#include "runtime/work_queue.hpp"

namespace lifeboat::machines {

// --machine-api: keeps our hook on every Machine, evacuates a deleted one behind it, and deletes the Machine of a spot
// node that is being reclaimed.
class MachineKeeper : Pinned {
 public:
  MachineKeeper(const Services& services, MachineApi& api);

 private:
  void on_node_change(const Node& changed);
  Task<WorkQueue::Pass> reconcile(std::string key);
  Task<kube::ApiResult<>> keep(Machine machine);
  Task<kube::ApiResult<>> see_off(Machine machine);
  void evacuate(const Machine& machine, const Node& node);
  Task<kube::ApiResult<>> write(const Machine& machine, kube::Call call, std::string_view what);
  // Once for each Machine and reason.
  void tell(const Machine& machine, const Announcement& announcement);

  Services services_;
  MachineApi& api_;
  Trouble trouble_;
  std::map<std::string, std::set<std::string>> told_;  // By the Machine's key.
  std::map<std::string, Instant> without_node_since_;
  std::set<std::string> ownerless_;  // Spot nodes that have been reported.
  WorkQueue queue_;
  Listeners<Machine>::Subscription machine_changes_;
  Listeners<Node>::Subscription node_changes_;
};

}  // namespace lifeboat::machines
