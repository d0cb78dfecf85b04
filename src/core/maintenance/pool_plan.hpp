#pragma once

#include <map>

#include "core/admission/maintenance_holds.hpp"
#include "core/maintenance/maintenance.hpp"
#include "core/maintenance/record_plan.hpp"

// Holds every node against every Maintenance, asks admission whose turn it is, and says how far each has come. All of
// it is counted afresh from the Nodes, so no crash can skip a node or leak a slot.
namespace lifeboat {

// It points into the Maintenance and the ClusterView that it was planned from.
struct PoolReport {
  enum class Phase : std::uint8_t { Waiting, Running, Halted, Complete, Incomplete };

  const Maintenance* maintenance = nullptr;
  Phase phase = Phase::Waiting;
  std::size_t nodes = 0;
  std::size_t done = 0;
  std::size_t skipped = 0;
  std::size_t left = 0;  // They have left the pool before their turn, and are not among `nodes`.
  std::size_t pool_size = 0;
  std::vector<const Node*> due;
  std::vector<const Node*> under_way;
  std::vector<const Node*> failed;
  RecordPlan records;
  std::vector<const Node*> members;
  std::vector<std::string> warnings;
  std::optional<Time> last_progress;  // Unset while it is not expected to move.
  bool is_stalled = false;
  std::vector<const Node*> overdue;  // Their condition has held for a week.
  bool is_outside_window = false;
  std::optional<Time> next_window;
  MaintenanceAdmission admission;
  std::size_t max_unavailable = 1;
  std::map<std::string, Hold> held_steps;  // By node: those that are under way, and may not take a step now.

  [[nodiscard]] std::size_t count_gone(GoneNode::State state) const {
    return static_cast<std::size_t>(std::ranges::count(records.gone, state, &GoneNode::state));
  }
  [[nodiscard]] std::size_t count_failed() const { return failed.size() + count_gone(GoneNode::State::Failed); }
  [[nodiscard]] std::size_t count_under_way() const {
    return under_way.size() + count_gone(GoneNode::State::Awaited) + count_gone(GoneNode::State::Replaced);
  }
};

constexpr auto pool_phase_names =
    std::to_array<std::string_view>({"Waiting", "Running", "Halted", "Complete", "Incomplete"});

// What the controller has been told, by each Maintenance's UID.
struct PoolAnswers {
  std::map<std::string, Hold> hold_while;  // Those whose last answer was no.
  std::map<std::string, ReplacementStates> replacements;
};

// None of the Maintenances is complete or deleted.
std::vector<PoolReport> plan_pools(const std::vector<const Maintenance*>& maintenances, const ClusterView& cluster,
                                   const PoolAnswers& answers, RequeueClock& clock);
// "2 of 3 nodes done, 1 skipped".
std::string describe_progress(const PoolReport& report);

// What a node that is under way is waiting for, if that is known.
std::string describe_wait(const Node& node, const PoolReport& report);

}  // namespace lifeboat
