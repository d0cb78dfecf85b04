#pragma once

#include <functional>
#include <map>
#include <string>

#include "core/repair/repair_plan.hpp"
#include "providers/registry/step_takers.hpp"
#include "runtime/backoff.hpp"

namespace lifeboat::repair {

providers::Order order_for(const RepairDecision& decision, const Step& step);

// Looks into the steps that the plan asks about, and keeps the answers. One that holds a repair is asked for again.
class StepChecks : Pinned {
 public:
  StepChecks(const providers::Services& services, const providers::StepTakers& takers, std::function<void()> on_answer)
      : services_(services), takers_(takers), on_answer_(std::move(on_answer)), tasks_(services.loop) {}

  void describe(RepairCandidate& candidate) const;
  void follow(const RepairPlan& plan, Moment& moment);
  // Asks now. `taker` must outlive the task.
  Task<> check(providers::StepTaker& taker, providers::Order order);

 private:
  struct Entry {
    std::string node_uid;
    std::optional<StepCheck> answer;
    bool lacks_reboot_job = false;
    bool is_asking = false;
    Instant next;
    Backoff pauses{2s, 15s};
  };

  void ask(const RepairDecision& decision, Moment& moment);

  providers::Services services_;
  const providers::StepTakers& takers_;
  std::function<void()> on_answer_;
  std::map<std::string, Entry> entries_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::repair
