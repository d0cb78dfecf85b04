#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "sources/repair/survey.hpp"

namespace lifeboat::repair {

// Carries out a plan's decisions about Machines that have no Node.
class Startups : Pinned {
 public:
  // Null while there can be no plan.
  using Replan = std::function<std::unique_ptr<Round>()>;

  Startups(const providers::Services& services, providers::Owners& owners, Survey& survey, Replan replan)
      : services_(services),
        owners_(owners),
        survey_(survey),
        replan_(std::move(replan)),
        queue_(services.loop, 1, std::bind_front(&Startups::replace, this)) {}

  void carry_out(const RepairPlan& plan, bool is_observed);

 private:
  Task<WorkQueue::Pass> replace(std::string provider_and_key);

  providers::Services services_;
  providers::Owners& owners_;
  Survey& survey_;
  Replan replan_;
  // What was last said of each Machine, by its UID: for the policies that act, and for those that observe.
  std::map<bool, std::map<std::string, std::string>> told_;
  std::string failure_told_;
  WorkQueue queue_;
};

}  // namespace lifeboat::repair
