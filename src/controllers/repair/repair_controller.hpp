#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "controllers/repair/nodeless_machine_repair.hpp"
#include "controllers/repair/observe_mode.hpp"
#include "core/repair/episode_owner.hpp"
#include "engine/watches/other_evacuator.hpp"
#include "providers/registry/power_watch.hpp"

namespace lifeboat::repair {

// Carries out plan_repairs(), whenever something that it depends on changes and when it asks to look again. Turned off,
// it reads no policy, and so withdraws what it had begun.
class RepairController : NonCopyable {
 public:
  RepairController(const providers::Services& services, providers::Owners& owners, providers::PowerWatch& power,
                   bool enabled);

 private:
  // What this process remembers of a node that is being repaired. Losing it costs repeated Events and calls.
  struct RepairMemory {
    std::string node_uid;
    bool is_unsaved = false;
    bool is_beginning = false;
    bool is_taking = false;          // A step is being checked, or asked for, or waits to be tried again.
    bool is_calling = false;         // It is being asked for.
    std::optional<Time> step_taken;  // By its step_began.
    std::optional<Time> unanswered;  // When a call for a step last failed, and may have taken effect all the same.
    std::optional<HoldReason> hold_reported;
    std::string failure;
    std::string step_object_reported;
    Backoff pauses{1s, 1min};
    // While the episode is another controller's.
    engine::OtherEvacuator other;
    std::string other_reported;
    EpisodeWatch watch;
    Time taken_over;
  };

  void wake();
  // Null until all that it needs has been read.
  std::unique_ptr<RepairRound> plan_round();
  void describe(RepairCandidate& candidate);
  Task<> run();
  std::optional<Time> do_round(const RepairRound& round);
  void observe(RequeueClock& clock);
  void carry_out(const RepairDecision& decision, RequeueClock& clock);
  bool is_left_to_another(const RepairDecision& decision, RepairMemory& memory, RequeueClock& clock);
  void report(const RepairDecision& decision, RepairMemory& memory);
  Task<> take_step(providers::StepProvider& provider, providers::StepRequest order);
  Task<Result<>> reconfirm(providers::StepProvider& provider, const providers::StepRequest& order);
  Task<Result<>> decide_and_call(providers::StepProvider& provider, const providers::StepRequest& checked);

  providers::Services services_;
  providers::Owners& owners_;
  providers::PowerWatch& power_;
  Time leading_since_;
  std::map<std::string, RepairMemory> memories_;
  bool is_woken_ = true;
  Signal woken_;
  RepairInputs inputs_;
  providers::StepRouter router_;
  StepChecks checks_;
  ObserveMode observer_;
  NodelessMachineRepair startups_;
  Listeners<Node>::Subscription node_changes_;
  Listeners<Node>::Subscription power_changes_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::repair
