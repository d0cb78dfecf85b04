#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/fit/budget_index.hpp"
#include "core/fit/scheduler.hpp"
#include "core/model/budget.hpp"
#include "core/pods/replacement.hpp"
#include "core/pods/replicas.hpp"
#include "core/pods/workload.hpp"

// A forecast needs a pod's budgets and its replicas on other nodes, found without a search for each of thousands of
// pods.
namespace lifeboat {

// The cluster's pods and nodes, and all that is around the pods of some of those, at one moment.
class ClusterSnapshot {
 public:
  struct Space {
    std::vector<Budget> budgets;
    std::map<std::string, Workload> workloads;  // By WorkloadId::short_text().
    std::vector<Resources> quota_room;          // Of each ResourceQuota.
    std::vector<Service> services;
    std::set<std::string> exclusive_claims;
    std::map<std::string, std::string> bound_claims;  // With the name of each one's volume.
  };

  void add(Pod pod, PodNeeds needs = {});
  // Adds to each pod's needs what follows from its claims, and from what could not be read. Call it last.
  void complete_needs();
  Space& space(const std::string& namespace_name) { return spaces_[namespace_name]; }

  [[nodiscard]] std::vector<const Pod*> pods_on(const std::string& node_name) const;
  // Those of the same workload, on any node, the pod among them.
  [[nodiscard]] const std::vector<const Pod*>& replicas_of(const Pod& pod) const;
  [[nodiscard]] const std::vector<const Budget*>& budgets_of(const Pod& pod) const { return related_to(pod).budgets; }
  [[nodiscard]] WorkloadView view_of(const Pod& pod) const;
  [[nodiscard]] const std::vector<Resources>& quota_room(const Pod& pod) const {
    return related_to(pod).space->quota_room;
  }
  [[nodiscard]] const std::deque<Pod>& pods() const { return pods_; }
  [[nodiscard]] const JobLimits* job_of(const Pod& pod) const;
  [[nodiscard]] ScheduledPod tenant_of(const Pod& pod) const { return {&pod, needs_of_.at(&pod)}; }
  [[nodiscard]] std::vector<ScheduledPod> tenants() const;

  // Why each of these is missing, if it is: the owners of a kind, Services and claims, and the nodes with their other
  // pods.
  std::map<std::string, std::string> unread_kinds;
  std::string unread_dependencies;
  std::string unread_nodes;
  std::vector<Host> hosts;
  std::map<std::string, VolumeNeeds> volumes;
  NamespaceLabels namespaces;                       // Empty if they have not been read.
  std::optional<std::vector<PodRule>> drain_rules;  // Unset if they cannot be.

 private:
  // A forecast asks for these at each step of each pod.
  struct Related {
    const Space* space = nullptr;
    const std::vector<const Pod*>* replicas = nullptr;
    const Workload* owner = nullptr;
    std::vector<const Budget*> budgets;
    std::string refusal;
  };

  // The first call for a pod must come after all has been added.
  const Related& related_to(const Pod& pod) const;

  mutable std::unordered_map<const Pod*, Related> related_;
  std::deque<Pod> pods_;
  std::set<PodNeeds> needs_;
  std::unordered_map<const Pod*, const PodNeeds*> needs_of_;
  mutable std::map<std::string, BudgetIndex> budget_indexes_;  // By namespace.
  std::map<std::string, Space> spaces_;
  std::map<std::string, std::vector<const Pod*>> by_node_;
  std::map<std::string, std::vector<const Pod*>> by_workload_;
};

}  // namespace lifeboat
