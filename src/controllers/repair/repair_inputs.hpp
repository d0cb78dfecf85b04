#pragma once

#include <functional>
#include <map>
#include <string>

#include "controllers/status_writer.hpp"
#include "core/repair/repair_plan.hpp"
#include "engine/steps/step_runner.hpp"
#include "engine/watches/pause_watch.hpp"
#include "providers/registry/owners.hpp"

namespace lifeboat::repair {

// A plan, with all that it points into. It holds until the loop next runs.
struct RepairRound : NonCopyable {
  RepairRound(RepairSnapshot gathered, RequeueClock& clock)
      : snapshot(std::move(gathered)), plan(plan_repairs(snapshot, clock)) {}

  RepairSnapshot snapshot;
  RepairPlan plan;
};

providers::StepRequest request_for_step(const RepairDecision& decision, const Step& step);

// Has the steps checked that the plan asks about. An answer is kept only while a repair rests on it.
void check_steps(const RepairPlan& plan, engine::StepRunner& runner, RequeueClock& clock);

// Follows the policies and the nodes, gathers what a round is planned from, and writes the policies' status. Turned
// off, it reads no policy.
class RepairInputs : NonCopyable {
 public:
  RepairInputs(const providers::Services& services, providers::Owners& owners, bool enabled);

  // `on_change` is called when a plan may come out otherwise.
  void subscribe(std::function<void()> on_change);

  [[nodiscard]] bool is_enabled() const { return policies_.has_value(); }
  [[nodiscard]] bool has_synced() const;
  [[nodiscard]] bool has_observers() const;
  // With the policies that only observe, or with the others.
  [[nodiscard]] RepairSnapshot gather(bool observes, RequeueClock& clock) const;

  void note_replacement(const std::string& policy_uid, const ReplacementHistory& replacements) {
    replacement_histories_[policy_uid] = replacements;
    on_change_();
  }
  void publish(const RepairRound& round);

 private:
  struct KnownNode {
    std::string uid;
    std::size_t fingerprint = 0;  // Of all that could make a healthy node matter to a plan.
    Time joined;
  };

  void on_node_change(const Node& changed, bool is_new_to_cluster);

  providers::Services services_;
  providers::Owners& owners_;
  std::function<void()> on_change_;
  std::shared_ptr<engine::PauseWatch> pauses_;
  std::optional<kube::Cache<RepairPolicy>> policies_;
  std::map<std::string, KnownNode> known_nodes_;
  // By the policy's UID, ahead of its status.
  std::map<std::string, std::optional<ReplacementHistory>> replacement_histories_;
  std::optional<controllers::StatusWriter<RepairPolicy>> statuses_;
  std::vector<std::shared_ptr<void>> subscriptions_;
};

}  // namespace lifeboat::repair
