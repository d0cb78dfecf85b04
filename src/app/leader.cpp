#include "app/leader.hpp"

#include "app/sources.hpp"
#include "providers/registry/table.hpp"

namespace lifeboat::app {

Leader::Leader(kube::Client& client, kube::Cache<Node>& nodes, aws::Client* aws, const Settings& settings,
               const Log& log, const WebhookSender& webhook_sender)
    : engine_(client, nodes, settings, log, webhook_sender, nullptr),
      fleet_(engine_.services(), log, settings.limits),
      services_{.loop = client.loop(),
                .client = client,
                .machine_client = client,
                .aws = settings.deals_with_machines() ? aws : nullptr,
                .evacuations = fleet_,
                .reporter = engine_.services().reporter,
                .effects = engine_.services().effects,
                .self = settings.policy.self,
                .owns_unnamed = settings.owns_unnamed,
                .log = log},
      owners_(services_, providers::find_hooked_platform(settings.machine_api), settings.ends_machines()),
      power_(services_, owners_) {
  client.metrics().add(metric::leader);
  const SourceSetup setup{.settings = settings,
                          .services = services_,
                          .aws = aws,
                          .owners = owners_,
                          .power = power_,
                          .health_checks = health_checks_};
  for (const SourceEntry& entry : controller_sources()) {
    if (const bool is_on = entry.is_on(settings); is_on || entry.runs_when_off) {
      sources_.push_back(entry.start(setup, is_on));
    }
  }
}

Result<> Leader::health() const {
  for (const auto& check : health_checks_) {
    if (auto healthy = check(); !healthy) {
      return healthy;
    }
  }
  return {};
}

}  // namespace lifeboat::app
