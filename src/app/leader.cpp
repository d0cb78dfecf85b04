#include "app/leader.hpp"

#include "compat/nth/reporter.hpp"
#include "controllers/deletions/cleanup.hpp"
#include "controllers/deletions/fenced_pods.hpp"
#include "controllers/deletions/machine_deletions.hpp"
#include "controllers/deletions/node_deletions.hpp"
#include "controllers/guard/external_drains.hpp"
#include "controllers/maintenance/maintenance_controller.hpp"
#include "controllers/operator/operator.hpp"
#include "controllers/repair/repair_controller.hpp"
#include "engine/pods/sweeps.hpp"
#include "providers/machine_api/platform.hpp"
#include "sources/status_checks/status_checks.hpp"

namespace lifeboat::app {

std::set<std::string_view> sources_of(const Settings& settings) {
  std::set<std::string_view> names = {settings.queue.url.empty() ? "" : source_name::queue,
                                      settings.machine_api.empty() ? "" : source_name::machine_deletion,
                                      settings.drain_on_node_deletion ? source_name::node_deletion : "",
                                      settings.repair ? source_name::repair : "",
                                      settings.maintenance ? source_name::maintenance : ""};
  names.erase("");
  return names;
}

Leader::Leader(const Dependencies& dependencies, const Settings& settings, const Log& log,
               const WebhookSender& webhook_sender)
    : engine_(dependencies.client, dependencies.nodes, settings, log, webhook_sender, nullptr),
      management_reporter_(dependencies.management == nullptr
                               ? nullptr
                               : std::make_unique<engine::Reporter>(*dependencies.management, log,
                                                                    kube::EventSource{.component = "lifeboat"},
                                                                    settings.emit_events)),
      fleet_(engine_.services(), log, settings.limits),
      services_{engine_.services(),
                fleet_,
                dependencies.management != nullptr ? *dependencies.management : dependencies.client,
                management_reporter_ ? *management_reporter_ : engine_.services().reporter,
                settings.deals_with_machines() ? dependencies.aws : nullptr,
                settings.scope,
                dependencies.outages,
                settings.owns_unnamed,
                log},
      owners_(services_, {.chosen = providers::find_hooked_platform(settings.machine_api),
                          .looks_for_others = settings.needs_owners(),
                          .repairs = settings.repair}),
      power_(services_, owners_),
      router_(services_, owners_) {
  dependencies.client.metrics().add(metric::leader);
  if (dependencies.history != nullptr) {
    start<controllers::HistoryWriter>(fleet_, *dependencies.history, log, settings.history_retention);
  }
  start_sources(dependencies, settings);
  start_controllers(dependencies, settings);
}

void Leader::start_sources(const Dependencies& dependencies, const Settings& settings) {
  if (!settings.queue.url.empty()) {
    queue_.emplace(*dependencies.aws, fleet_, services_.log, settings.queue, settings.lease_name + "-hooks");
  }
  if (queue_ && settings.nth.stands_in && settings.metrics) {
    tasks_.spawn(nth::count_tagged_forever(*dependencies.aws, fleet_, settings.queue.managed_tag));
  }
  if (settings.status_checks || settings.repair) {
    start<status_checks::StatusChecks>(
        services_, settings.status_checks ? std::optional(settings.status_check_interval) : std::nullopt);
  }
}

// Those that are given their flag also run when it is off, to take back what they have left.
void Leader::start_controllers(const Dependencies& dependencies, const Settings& settings) {
  for (providers::MachineApi& api : owners_.apis()) {
    // A platform without hooks has no flag of its own. Where it is followed, the machines of spot nodes are replaced.
    if (api.platform().has_hooks() ? api.name() == settings.machine_api : settings.terminates_machines()) {
      start<deletions::MachineDeletions>(services_, owners_, api);
    }
  }
  start<deletions::NodeDeletions>(services_, owners_, power_, settings.drain_on_node_deletion);
  start<deletions::FencedPods>(services_);
  start<repair::RepairController>(services_, owners_, power_, router_, settings.repair);
  const maintenance::Prometheus prometheus{dependencies.prometheus,
                                           settings.prometheus_url ? settings.prometheus_url->user_info : "",
                                           settings.prometheus_token_file};
  start<maintenance::MaintenanceController>(services_, owners_, router_, prometheus, settings.maintenance);
  for (const providers::Platform* platform : providers::platforms()) {
    if (platform->has_hooks() && platform->name != settings.machine_api) {
      tasks_.spawn(deletions::sweep_hooks(services_, *platform));
    }
  }
  if (dependencies.guard != nullptr) {
    start<guard::ExternalDrains>(services_, *dependencies.guard, dependencies.history, services_.log);
  } else {
    running_.push_back(guard::close_external_drains(services_, services_.log));
  }
  running_.push_back(engine::sweep_detached_pods(services_, services_.log, ""));
  running_.push_back(engine::sweep_placeholders(services_, services_.log, ""));
  if (!settings.agents.image.empty()) {
    const auto text_of = [](const net::Url& url) { return url.origin() + url.path; };
    start<node_agents::Operator>(
        services_, services_.log, settings.agents,
        node_agents::Defaults{settings.policy.own_pod_namespace, text_of(settings.aws.metadata_url),
                              settings.aws.endpoint ? text_of(*settings.aws.endpoint) : ""});
  }
}

Result<> Leader::health() const {
  RETURN_IF_ERROR(owners_.health());
  return queue_ ? queue_->health() : Result<>();
}

}  // namespace lifeboat::app
