#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "core/pod_plan.hpp"
#include "evacuate/site.hpp"

namespace lifeboat::evacuate {

// The part of a drain that replaces pods first: finds out what the plan asks about, and relabels pods.
class Replacements : Pinned {
 public:
  Replacements(Site& site, kube::Cache<Pod>& pods);

  void describe(Workload& workload) const;
  void follow(const PodPlan& plan);
  // `attempts` must outlast the request, as pending ones do.
  void start(const PodStep& step, Attempts& attempts);

 private:
  struct Watch {
    std::shared_ptr<FamilyWatch> family;
    Listeners<Pod>::Subscription subscription;
  };

  Task<> relabel(Pod pod, PodStep step, Attempts& attempts);
  Task<> look_up(std::string node_name);

  Site& site_;
  kube::Cache<Pod>& pods_;
  std::map<std::string, Watch> families_;
  // An agent follows only its own Node, and asks once about each other that matters.
  std::map<std::string, std::optional<bool>> other_nodes_;
  std::set<std::string> explained_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::evacuate
