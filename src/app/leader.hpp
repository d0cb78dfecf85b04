#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "app/wiring.hpp"
#include "controllers/guard/eviction_guard.hpp"
#include "controllers/history/history_writer.hpp"
#include "engine/fleet.hpp"
#include "providers/registry/power_watch.hpp"
#include "providers/registry/step_router.hpp"
#include "sources/queue/consumer.hpp"

namespace lifeboat::app {

// For EvacuatorPolicy::own_sources.
std::set<std::string_view> sources_of(const Settings& settings);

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
    guard::EvictionGuard* guard;         // Null if it is off.
  };

  Leader(const Dependencies& dependencies, const Settings& settings, const Log& log,
         const WebhookSender& webhook_sender);
  ~Leader() { services_.client.metrics().add(metric::leader, {}, -1); }

  [[nodiscard]] Result<> health() const;

 private:
  template <class T, class... Arguments>
  void start(Arguments&&... arguments) {
    running_.push_back(std::make_shared<T>(std::forward<Arguments>(arguments)...));
  }
  void start_sources(const Dependencies& dependencies, const Settings& settings);
  void start_controllers(const Dependencies& dependencies, const Settings& settings);

  EngineParts engine_;
  std::unique_ptr<engine::Reporter> management_reporter_;
  engine::Fleet fleet_;
  providers::Services services_;
  providers::Owners owners_;
  providers::PowerWatch power_;
  providers::StepRouter router_;
  std::optional<queue::Consumer> queue_;
  std::vector<std::shared_ptr<void>> running_;
  TaskGroup tasks_{services_.loop};
};

}  // namespace lifeboat::app
