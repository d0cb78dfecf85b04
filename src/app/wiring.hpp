#pragma once

#include <memory>

#include "app/settings.hpp"
#include "engine/services.hpp"

// What the agent and the controller set up in the same way.
namespace lifeboat::app {

// Turns off whatever a dry run has no use for. The rest is up to engine::Effects.
Settings for_daemon(Settings settings);

// These load the credentials, and send nothing. The second gives null without --management-kubeconfig.
Result<std::unique_ptr<kube::Client>> connect(Loop& loop, net::Network& network, const kube::ConfigSources& sources,
                                              const Environment& environment);
Result<std::unique_ptr<kube::Client>> connect_to_management(Loop& loop, net::Network& network, const Settings& settings,
                                                            const Environment& environment);

// The parts that engine::Services refers to.
class EngineParts : NonCopyable {
 public:
  // All but `log` must outlive it. `facts` may be null.
  EngineParts(kube::Client& client, kube::Cache<Node>& nodes, const Settings& settings, const Log& log,
              WebhookSender webhook_sender, const InstanceFacts* facts);

  [[nodiscard]] const engine::Services& services() const { return services_; }

 private:
  std::unique_ptr<engine::Reporter> reporter_;
  engine::Effects effects_;
  engine::SharedCaches caches_;
  engine::Services services_;
};

}  // namespace lifeboat::app
