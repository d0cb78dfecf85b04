#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "app/wiring.hpp"
#include "controllers/history/history_writer.hpp"
#include "engine/fleet.hpp"
#include "providers/registry/power_watch.hpp"
#include "providers/registry/step_router.hpp"

namespace lifeboat::app {

// All of a controller that acts. It is made afresh from the API server each time that a replica comes to lead, so
// losing the Lease is destroying one object.
class Leader : NonCopyable {
 public:
  // What outlasts it.
  struct Dependencies {
    kube::Client& client;
    kube::Client* management;  // Null if the Machines are in this cluster.
    kube::Cache<Node>& nodes;
    aws::Client* aws;
    std::function<Outages()> outages;
    std::shared_ptr<net::HttpClient> prometheus;
    controllers::HistoryWatch* history;  // Null if none is kept.
  };

  Leader(const Dependencies& around, const Settings& settings, const Log& log, const WebhookSender& webhook_sender);
  ~Leader() { services_.client.metrics().add(metric::leader, {}, -1); }

  [[nodiscard]] Result<> health() const;

 private:
  EngineParts engine_;
  std::unique_ptr<engine::Reporter> management_reporter_;
  engine::Fleet fleet_;
  providers::Services services_;
  providers::Owners owners_;
  providers::PowerWatch power_;
  providers::StepRouter router_;
  std::vector<std::function<Result<>()>> health_checks_;
  std::vector<std::shared_ptr<void>> sources_;
  std::optional<controllers::HistoryWriter> history_;
};

}  // namespace lifeboat::app
