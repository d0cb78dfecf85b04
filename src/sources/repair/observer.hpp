#pragma once

#include <map>
#include <string>

#include "sources/repair/step_checks.hpp"
#include "sources/repair/survey.hpp"

namespace lifeboat::repair {

// For the policies with `mode: Observe`: says what they would do. It writes to no Node, so its episodes are in memory.
class Observer : Pinned {
 public:
  Observer(const providers::Services& services, const providers::StepTakers& takers, std::function<void()> on_answer)
      : services_(services), checks_(services, takers, std::move(on_answer)) {}

  [[nodiscard]] bool watches(const std::string& node_name) const { return observed_.contains(node_name); }
  void describe(RepairCandidate& candidate) const;
  void report(const RepairPlan& plan, Moment& moment);

 private:
  struct Observed {
    std::string node_uid;
    Episode episode;
    std::string last_told;
  };

  providers::Services services_;
  StepChecks checks_;
  std::map<std::string, Observed> observed_;
};

}  // namespace lifeboat::repair
