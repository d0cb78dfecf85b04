#pragma once

#include <functional>
#include <map>

#include "controllers/operation_store.hpp"
#include "controllers/repair/nodeless_machine_repair.hpp"
#include "controllers/repair/observe_mode.hpp"
#include "kube/reconciler.hpp"
#include "providers/registry/power_watch.hpp"

// Carries out plan_repairs(), whenever something that it depends on changes. Turned off, it reads no policy, and so
// withdraws what it had begun.
namespace lifeboat::repair {

class RepairController : NonCopyable {
 public:
  RepairController(const providers::Services& services, providers::Owners& owners, providers::PowerWatch& power,
                   providers::StepRouter& router, bool enabled);
  ~RepairController() { services_.client.metrics().set(metric::repairs_out_of_steps, 0); }

 private:
  // What was last said of a node in Events.
  struct Reported {
    std::optional<HoldReason> hold;
    std::string error;
    std::string failed_object;
  };

  Task<Result<>> sync(RequeueClock& clock);
  // Null until all that it needs has been read.
  std::unique_ptr<RepairRound> plan_round(RequeueClock& clock);
  void carry_out(const RepairDecision& decision, RequeueClock& clock);
  void report(const RepairDecision& decision);
  std::optional<engine::StepRunner::Decision> decide_step(const std::string& node_name);

  providers::Services services_;
  providers::Owners& owners_;
  providers::PowerWatch& power_;
  const providers::StepRouter& router_;
  std::function<void()> wake_ = [this] { reconciler_.wake(); };
  std::map<std::string, Reported> reported_;
  RepairInputs inputs_;
  controllers::OperationStore operations_;
  engine::StepRunner steps_;
  ObserveMode observer_;
  NodelessMachineRepair startups_;
  std::vector<std::shared_ptr<void>> subscriptions_;
  kube::Reconciler reconciler_;
};

}  // namespace lifeboat::repair
