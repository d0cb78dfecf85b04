#pragma once

#include <optional>

#include "app/settings.hpp"
#include "engine/detached_pods.hpp"
#include "engine/fleet.hpp"
#include "operator/operator.hpp"
#include "sources/deletions/machine_deletions.hpp"
#include "sources/deletions/node_deletions.hpp"
#include "sources/queue/consumer.hpp"
#include "sources/repair/repairer.hpp"

namespace lifeboat::app {

// All of a controller that acts. It is made afresh from the API server each time that a replica comes to lead.
class Leader : Pinned {
 public:
  Leader(kube::Client& client, kube::Cache<Node>& nodes, aws::Client* aws, const Settings& settings, const Log& log,
         const WebhookSender& webhook_sender);
  ~Leader() { services_.client.metrics().add(metric::leader, {}, -1); }

  [[nodiscard]] Result<> health() const { return queue_ ? queue_->health() : Result<>(); }

 private:
  kube::EventRecorder events_;
  engine::SharedCaches caches_;
  engine::Fleet fleet_;
  std::optional<engine::DetachedPodWatch> detached_pods_;
  std::optional<queue::Consumer> queue_;
  providers::Services services_;
  providers::Owners owners_;
  providers::PowerWatch power_;
  std::optional<deletions::MachineDeletions> machine_deletions_;
  deletions::NodeDeletions node_deletions_;
  repair::Repairer repairer_;
  std::optional<node_agents::Operator> operator_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::app
