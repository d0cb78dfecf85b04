#pragma once

#include "core/maintenance/pool_plan.hpp"
#include "engine/steps/step_runner.hpp"
#include "providers/base/services.hpp"

namespace lifeboat::maintenance {

// One for each of the steps that act on the machine.
std::vector<engine::StepRequest> requests_for_steps(const Maintenance& maintenance, const Node& node);
engine::StepRequest request_for_step(const Maintenance& maintenance, const Node& node, const Step& step);

// Finds out ahead of time what would stop a Maintenance, so that it does not look healthy until the night it is needed.
class IdleChecks : NonCopyable {
 public:
  IdleChecks(providers::Services services, engine::StepRunner& steps, std::function<void()> on_change)
      : services_(std::move(services)), steps_(steps), on_change_(std::move(on_change)) {}

  // Adds to each report's warnings.
  void follow(std::vector<PoolReport>& reports, RequeueClock& clock);

 private:
  struct Entry {
    std::int64_t generation = 0;
    std::optional<Time> checked;
    bool is_running = false;
    std::vector<std::string> warnings;
  };

  Task<> check(std::string uid, std::vector<engine::StepRequest> requests);
  Task<std::string> check_replicas();

  providers::Services services_;
  engine::StepRunner& steps_;
  std::function<void()> on_change_;
  std::map<std::string, Entry> entries_;  // By UID.
  TaskGroup tasks_{services_.loop};
};

}  // namespace lifeboat::maintenance
