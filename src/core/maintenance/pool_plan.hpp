#pragma once

#include <map>

#include "core/admission/maintenance_holds.hpp"
#include "core/maintenance/maintenance.hpp"

// Holds every node against every Maintenance, asks admission whose turn it is, and says how far each has come. All of
// it is counted afresh from the Nodes, so no crash can skip a node or leak a slot.
namespace lifeboat {

// It points into the Maintenance and the ClusterView that it was planned from.
struct PoolReport {
  enum class Phase : std::uint8_t { Waiting, Running, Halted, Complete };

  const Maintenance* maintenance = nullptr;
  Phase phase = Phase::Waiting;
  std::size_t nodes = 0;
  std::size_t done = 0;
  std::size_t skipped = 0;  // Of those.
  std::size_t pool_size = 0;
  std::vector<const Node*> due;
  std::vector<const Node*> under_way;
  std::vector<const Node*> failed;
  std::optional<Time> next_window;
  MaintenanceAdmission admission;
  std::size_t max_unavailable = 1;
  std::map<std::string, Hold> held_steps;  // By node: those that are under way, and may not take a step now.
};

constexpr auto pool_phase_names = std::to_array<std::string_view>({"Waiting", "Running", "Halted", "Complete"});

// None of the Maintenances is complete or deleted. `hold_while` has, by UID, those whose last answer was no.
std::vector<PoolReport> plan_pools(const std::vector<const Maintenance*>& maintenances, const ClusterView& cluster,
                                   const std::map<std::string, Hold>& hold_while, RequeueClock& clock);

// What a node that is under way is waiting for, if that is known.
std::string describe_wait(const Node& node, const PoolReport& report);

}  // namespace lifeboat
