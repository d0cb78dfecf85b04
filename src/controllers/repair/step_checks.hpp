#pragma once

#include <functional>
#include <map>
#include <string>

#include "core/repair/repair_plan.hpp"
#include "providers/registry/step_router.hpp"
#include "runtime/backoff.hpp"

namespace lifeboat::repair {

providers::StepRequest request_for_step(const RepairDecision& decision, const Step& step);

// Looks into the steps that the plan asks about, and keeps the answers. One that holds a repair is asked for again.
class StepChecks : NonCopyable {
 public:
  StepChecks(const providers::Services& services, const providers::StepRouter& router, std::function<void()> on_answer)
      : services_(services), router_(router), on_answer_(std::move(on_answer)), tasks_(services.loop) {}

  void describe(RepairCandidate& candidate) const;
  void follow(const RepairPlan& plan, RequeueClock& clock);
  // Asks now. `taker` must outlive the task.
  Task<> check(providers::StepProvider& provider, providers::StepRequest order);

 private:
  struct Entry {
    std::string node_uid;
    std::optional<StepCheck> answer;
    bool lacks_reboot_job = false;
    bool is_asking = false;
    Instant next;
    Backoff pauses{2s, 15s};
  };

  void ask(const RepairDecision& decision, RequeueClock& clock);

  providers::Services services_;
  const providers::StepRouter& router_;
  std::function<void()> on_answer_;
  std::map<std::string, Entry> entries_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::repair
