#pragma once

#include "core/maintenance/pool_plan.hpp"
#include "providers/base/services.hpp"
#include "runtime/work_queue.hpp"

namespace lifeboat::maintenance {

// Tells how the Maintenances stand: in their status, in Events on them, and in the metrics.
class Statuses : Pinned {
 public:
  Statuses(const providers::Services& services, kube::Cache<Maintenance>& maintenances);
  ~Statuses() { measure({}); }

  void publish(const std::vector<PoolReport>& reports);

 private:
  void announce(const PoolReport& report, std::map<std::string, std::string>& told);
  void measure(const std::vector<PoolReport>& reports);
  Task<WorkQueue::Pass> write(std::string name);

  providers::Services services_;
  kube::Cache<Maintenance>& maintenances_;
  std::map<std::string, kube::Call> patches_;  // By name.
  std::map<std::string, std::string> told_;    // By UID.
  FailureLog failures_;
  WorkQueue work_;
};

}  // namespace lifeboat::maintenance
