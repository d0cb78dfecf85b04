#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/repair/episode_owner.hpp"
#include "core/repair/repair_plan.hpp"
#include "engine/other_evacuator.hpp"
#include "providers/registry/power_watch.hpp"
#include "runtime/backoff.hpp"

namespace lifeboat::repair {

// Carries out plan_repairs(), whenever something that it depends on changes and when it asks to look again. Turned off,
// it reads no policy, and so withdraws what it had begun.
class Repairer : Pinned {
 public:
  Repairer(const providers::Services& services, providers::Owners& owners, providers::PowerWatch& power, bool enabled);

 private:
  struct KnownNode {
    std::string uid;
    std::size_t fingerprint = 0;  // Of all that could make a healthy node matter to a plan.
    Time joined;
  };
  // What this process remembers of a node that is being repaired. Losing it costs repeated Events and calls.
  struct RepairMemory {
    std::string node_uid;
    bool is_unsaved = false;
    bool is_beginning = false;
    bool is_calling = false;
    std::optional<Time> step_taken;  // By its step_began.
    std::optional<HoldReason> hold_told;
    std::string failure_told;
    Backoff pauses{1s, 1min};
    // While the episode is another controller's.
    engine::OtherEvacuator other;
    std::string other_told;
    EpisodeWatch watch;
    Time taken_over;
  };
  // A plan, with all that it points into. It holds until the loop next runs.
  struct Round : Pinned {
    explicit Round(Repairer& repairer);

    std::vector<RepairPolicy> policies;
    std::vector<RepairCandidate> candidates;
    RepairPlan plan;
  };

  void on_node_change(const Node& changed, bool is_new_to_cluster);
  void wake();
  [[nodiscard]] bool is_informed() const;
  Task<> run();
  std::optional<Time> do_round();
  void carry_out(const RepairDecision& decision, Moment& moment);
  bool is_left_to_another(const RepairDecision& decision, RepairMemory& memory, Moment& moment);
  void report_hold(const RepairDecision& decision, RepairMemory& memory);
  Task<> take_step(std::string node_name);
  Task<Result<>> call_provider(std::string node_name);
  Task<WorkQueue::Pass> write_status(std::string policy_name);

  providers::Services services_;
  providers::Owners& owners_;
  providers::PowerWatch& power_;
  Time leading_since_;
  std::optional<kube::Cache<RepairPolicy>> policies_;
  std::map<std::string, KnownNode> known_nodes_;
  std::map<std::string, RepairMemory> memories_;
  std::map<std::string, Streak> streaks_;             // By the policy's UID, ahead of its status.
  std::map<std::string, kube::Call> status_patches_;  // By the policy's name.
  FailureLog writing_status_;
  bool is_woken_ = true;
  Signal woken_;
  WorkQueue status_queue_;
  Listeners<RepairPolicy>::Subscription policy_changes_;
  Listeners<Node>::Subscription node_changes_;
  Listeners<Node>::Subscription power_changes_;
  Listeners<providers::Machine>::Subscription machine_changes_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::repair
