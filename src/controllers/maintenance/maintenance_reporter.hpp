#pragma once

#include <map>

#include "controllers/status_writer.hpp"
#include "core/maintenance/pool_plan.hpp"
#include "providers/base/services.hpp"

namespace lifeboat::maintenance {

// Tells how the Maintenances stand: in their status, in Events on them, and in the metrics.
class MaintenanceReporter : NonCopyable {
 public:
  MaintenanceReporter(const providers::Services& services, kube::Cache<Maintenance>& maintenances);
  ~MaintenanceReporter() { measure({}); }

  void publish(const std::vector<PoolReport>& reports);

 private:
  void announce(const Maintenance& maintenance, const KubeEvent& news, bool needs_person) const;
  void measure(const std::vector<PoolReport>& reports);

  providers::Services services_;
  std::set<std::string> reported_;  // Each Maintenance's UID, with the reason of each Event that still holds.
  controllers::StatusWriter<Maintenance> statuses_;
};

}  // namespace lifeboat::maintenance
