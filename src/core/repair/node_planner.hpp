#pragma once

#include <optional>
#include <vector>

#include "core/admission/fleet_view.hpp"
#include "core/repair/decision.hpp"
#include "core/repair/outages.hpp"

// Takes one node's episode a step further: from tolerating, through the drain and each of the policy's steps, to health
// or a new machine. It decides in two halves, because whether a repair may go on depends on all the other nodes.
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

  // Brings the episode up to date, and returns what there is to ask admission for, if anything.
  std::optional<RepairRequest> assess(const RepairView& view, const Outages& outages);
  // `hold` is admission's answer to that.
  RepairDecision decide(const std::optional<Hold>& hold) &&;

 private:
  Episode& episode() { return *decision_.episode; }
  [[nodiscard]] const RepairPolicy& policy() const { return *decision_.policy; }

  [[nodiscard]] const Finding* governing_finding() const;
  [[nodiscard]] Time due_by(const Diagnosis& diagnosis) const;
  [[nodiscard]] bool is_on_another_machine() const;
  void start_over();
  bool is_healthy(const Diagnosis& diagnosis);
  void recover();
  void continue_episode(const Diagnosis& diagnosis);
  void note_outages(const RepairView& view, const Outages& outages, Duration toleration);
  RepairRequest request(const Diagnosis& diagnosis);
  std::optional<Hold> hold_without_step();
  std::optional<Hold> hold_by_check(Duration toleration);
  void obey(const Hold& hold);
  void go_on();
  void begin();
  void take_next_step(std::size_t index);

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
