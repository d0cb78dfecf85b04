#pragma once

#include <map>
#include <set>
#include <string>

#include "providers/registry/owners.hpp"
#include "runtime/work_queue.hpp"

namespace lifeboat::deletions {

// Has the machine of a spot node that is being reclaimed replaced. On a platform with hooks it also keeps ours on every
// Machine, and evacuates a deleted one behind it.
class MachineDeletions : NonCopyable {
 public:
  MachineDeletions(const providers::Services& services, providers::Owners& owners, providers::MachineApi& api);

 private:
  // It is to be released, or to be deleted for a spot notice.
  [[nodiscard]] bool is_due_to_go(const providers::Machine& machine) const;
  void on_node_change(const Node& changed);
  void look_at_all();
  [[nodiscard]] bool is_paused(const providers::Machine& machine) const;
  Task<WorkQueue::Pass> reconcile(std::string key);
  Task<kube::ApiResult<>> keep(providers::Machine machine);
  Task<kube::ApiResult<>> replace_if_reclaimed(std::string key);
  Task<kube::ApiResult<>> disown(providers::Machine machine);
  Task<kube::ApiResult<>> handle_deletion(providers::Machine machine);
  void evacuate(const providers::Machine& machine, const Node& node);
  Task<kube::ApiResult<>> write(const providers::Machine& machine, kube::Call call, std::string_view what,
                                std::optional<KubeEvent> on_success = {});
  // Once for each Machine and reason.
  void emit_once(const providers::Machine& machine, const KubeEvent& kube_event);

  providers::Services services_;
  providers::Owners& owners_;
  providers::MachineApi& api_;
  FailureLog failures_;
  std::map<std::string, std::set<std::string>> reported_;  // By the Machine's key.
  std::map<std::string, Instant> without_node_since_;
  std::set<std::string> ownerless_;  // Spot nodes that have been reported.
  WorkQueue queue_;
  Listeners<providers::Machine>::Subscription machine_changes_;
  Listeners<providers::Machine>::Subscription other_changes_;
  Listeners<Node>::Subscription node_changes_;
};

}  // namespace lifeboat::deletions
