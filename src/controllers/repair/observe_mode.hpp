#pragma once

#include <map>
#include <string>

#include "controllers/repair/repair_inputs.hpp"
#include "engine/steps/step_runner.hpp"
#include "providers/registry/step_router.hpp"

namespace lifeboat::repair {

// For the policies with `mode: Observe`: says what they would do. It writes to no Node, so it keeps its repairs in
// memory.
class ObserveMode : NonCopyable {
 public:
  ObserveMode(const providers::Services& services, const providers::StepRouter& router, std::function<void()> on_answer)
      : services_(services), checks_(services.fleet, router, std::move(on_answer)) {}

  [[nodiscard]] bool watches(const std::string& node_name) const { return observed_.contains(node_name); }
  void describe(RepairCandidate& candidate) const;
  void report(const RepairPlan& plan, RequeueClock& clock);

 private:
  struct Observed {
    std::string node_uid;
    Operation repair;
    std::string last_reported;
  };

  providers::Services services_;
  engine::StepRunner checks_;
  std::map<std::string, Observed> observed_;
};

}  // namespace lifeboat::repair
