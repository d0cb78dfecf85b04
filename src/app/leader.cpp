#include "app/leader.hpp"

#include "app/sources.hpp"
#include "providers/registry/table.hpp"

namespace lifeboat::app {

namespace {

std::unique_ptr<engine::Reporter> make_reporter(kube::Client* management, const Settings& settings, const Log& log) {
  return management == nullptr
             ? nullptr
             : std::make_unique<engine::Reporter>(*management, log, kube::EventSource{.component = "lifeboat"},
                                                  settings.emit_events);
}

}  // namespace

Leader::Leader(const Dependencies& around, const Settings& settings, const Log& log,
               const WebhookSender& webhook_sender)
    : engine_(around.client, around.nodes, settings, log, webhook_sender, nullptr),
      management_reporter_(make_reporter(around.management, settings, log)),
      fleet_(engine_.services(), log, settings.limits),
      services_{.loop = around.client.loop(),
                .client = around.client,
                .machine_client = around.management != nullptr ? *around.management : around.client,
                .aws = settings.deals_with_machines() ? around.aws : nullptr,
                .evacuations = fleet_,
                .reporter = engine_.services().reporter,
                .machine_reporter = management_reporter_ ? *management_reporter_ : engine_.services().reporter,
                .effects = engine_.services().effects,
                .self = settings.policy.self,
                .scope = settings.scope,
                .own_namespace = settings.policy.own_pod_namespace,
                .outages = around.outages,
                .owns_unnamed = settings.owns_unnamed,
                .log = log},
      owners_(services_, {.chosen = providers::find_hooked_platform(settings.machine_api),
                          .looks_for_others = settings.needs_owners(),
                          .repairs = settings.repair}),
      power_(services_, owners_),
      router_(services_, owners_),
      health_checks_{[this] { return owners_.health(); }} {
  around.client.metrics().add(metric::leader);
  if (around.history != nullptr) {
    history_.emplace(fleet_, *around.history, log, settings.history_retention);
  }
  const SourceSetup setup{.settings = settings,
                          .services = services_,
                          .aws = around.aws,
                          .owners = owners_,
                          .power = power_,
                          .router = router_,
                          .health_checks = health_checks_,
                          .prometheus = around.prometheus};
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
