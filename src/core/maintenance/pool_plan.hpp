#pragma once

#include "core/admission/admission.hpp"
#include "core/maintenance/maintenance.hpp"

// Holds every node against every Maintenance, asks admission whose turn it is, and says how far each has come. All of
// it is counted afresh from the Nodes, so no crash can skip a node or leak a slot.
namespace lifeboat {

// It points into its PoolInputs.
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
};

constexpr auto pool_phase_names = std::to_array<std::string_view>({"Waiting", "Running", "Halted", "Complete"});

struct PoolInputs {
  std::vector<const Maintenance*> maintenances;  // None is complete or deleted.
  std::vector<MaintenanceRequest> nodes;         // All of the cluster's.
  std::map<std::string, Hold> gates;             // By UID: those whose last answer was no.
};

// Calls admit(), with the rest of the fleet's view added.
using AskForMaintenance = std::function<Admissions(std::vector<MaintenanceLoad>)>;

std::vector<PoolReport> plan_pools(const PoolInputs& subject, const AskForMaintenance& ask, RequeueClock& clock);

// What a node under way is waiting for, if that is known.
std::string describe_wait(const Node& node, const Visit& visit);

}  // namespace lifeboat
