#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "controllers/repair/repair_inputs.hpp"

namespace lifeboat::repair {

// Carries out a plan's decisions about Machines that have no Node.
class NodelessMachineRepair : NonCopyable {
 public:
  // Null while there can be no plan.
  using Replan = std::function<std::unique_ptr<RepairRound>()>;

  NodelessMachineRepair(providers::Services services, providers::Owners& owners, RepairInputs& inputs, Replan replan)
      : services_(std::move(services)), owners_(owners), inputs_(inputs), replan_(std::move(replan)) {}

  void carry_out(const RepairPlan& plan, bool is_observed);

 private:
  Task<WorkQueue::Pass> replace(std::string provider_and_key);

  providers::Services services_;
  providers::Owners& owners_;
  RepairInputs& inputs_;
  Replan replan_;
  // What was last said of each Machine, by its UID: for the policies that act, and for those that observe.
  std::map<bool, std::map<std::string, std::string>> reported_;
  std::string failure_reported_;
  WorkQueue queue_{services_.loop, 1, std::bind_front(&NodelessMachineRepair::replace, this)};
};

}  // namespace lifeboat::repair
