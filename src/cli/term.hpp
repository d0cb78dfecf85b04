#pragma once

#include <optional>

#include "agents/operator.hpp"
#include "cli/settings.hpp"
#include "evacuate/fleet.hpp"
#include "evacuate/strays.hpp"
#include "machines/machine_keeper.hpp"
#include "machines/node_keeper.hpp"
#include "queue/consumer.hpp"
#include "repair/repairer.hpp"

namespace lifeboat::cli {

// All of a controller that acts. It is made afresh from the API server each time that a replica comes to lead.
class Term : Pinned {
 public:
  Term(kube::Client& client, kube::Cache<Node>& nodes, aws::Client* aws, const Settings& settings, const Log& log,
       const Messenger& messenger);
  ~Term() { services_.client.metrics().add(Metric::Leader, {}, -1); }

  [[nodiscard]] Result<> health() const { return queue_ ? queue_->health() : Result<>(); }

 private:
  kube::EventRecorder events_;
  evacuate::SharedCaches caches_;
  evacuate::Fleet fleet_;
  std::optional<evacuate::StrayWatch> strays_;
  std::optional<queue::Consumer> queue_;
  machines::Services services_;
  machines::Owners owners_;
  machines::PowerWatch power_;
  std::optional<machines::MachineKeeper> machine_keeper_;
  machines::NodeKeeper node_keeper_;
  repair::Repairer repairer_;
  std::optional<agents::Operator> operator_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::cli
