#pragma once

#include <optional>
#include <vector>

#include "core/admission/repair_holds.hpp"
#include "core/operation/operation_plan.hpp"
#include "core/repair/decision.hpp"
#include "core/repair/outages.hpp"

// Decides whether one node is due for repair, or has recovered. core/operation takes it through the steps. The decision
// has two halves, because whether a repair may go on depends on all the other nodes.
namespace lifeboat {

struct Finding {
  const RepairPolicy* policy = nullptr;
  Diagnosis diagnosis;

  [[nodiscard]] bool is_bad() const { return diagnosis.health == Diagnosis::Health::Bad; }
};

class RepairPlanner {
 public:
  // `findings` are of each policy that selects the node.
  RepairPlanner(const RepairCandidate& candidate, std::vector<Finding> findings, RequeueClock& clock)
      : candidate_(candidate), node_(*candidate.node), findings_(std::move(findings)), clock_(clock) {}

  // Brings the repair up to date, and returns what there is to ask admission for, if anything.
  std::optional<RepairRequest> assess(const RepairView& view, const Outages& outages);
  // `hold` is admission's answer to that.
  RepairDecision decide(const std::optional<Hold>& hold) &&;

 private:
  Operation& repair() { return *decision_.repair; }
  UnhealthyPeriod& unhealthy() { return repair().unhealthy; }
  [[nodiscard]] const RepairPolicy& policy() const { return *decision_.policy; }

  [[nodiscard]] const Finding* governing_finding() const;
  [[nodiscard]] Time due_by(const Diagnosis& diagnosis) const;
  [[nodiscard]] bool is_on_another_machine() const;
  void start_over();
  bool is_healthy(const Diagnosis& diagnosis);
  void recover();
  bool is_step_at_work(bool is_stable);
  void keep_cordoned_until_stable();
  void note_fence();
  void stay_unhealthy(const Diagnosis& diagnosis);
  void note_outages(const RepairView& view, const Outages& outages, Duration toleration);
  RepairRequest request(const Diagnosis& diagnosis);
  std::optional<Hold> hold_without_step();
  std::optional<Hold> hold_by_check(Duration toleration);
  void obey(const Hold& hold);
  void go_on();
  Time end_of_step(Duration toleration);
  OperationAction advance(bool is_admitted);

  const RepairCandidate& candidate_;
  const Node& node_;
  std::vector<Finding> findings_;
  RequeueClock& clock_;
  RepairDecision decision_;
  bool has_asked_ = false;
  std::optional<std::size_t> next_;  // Of the policy's steps.
  std::optional<Hold> check_hold_;
};

}  // namespace lifeboat
