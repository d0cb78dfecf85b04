#include "app/sources.hpp"

#include <array>

#include "compat/nth/tagged_counts.hpp"
#include "controllers/deletions/cleanup.hpp"
#include "controllers/deletions/machine_deletions.hpp"
#include "controllers/deletions/node_deletions.hpp"
#include "controllers/maintenance/maintenance_controller.hpp"
#include "controllers/operator/operator.hpp"
#include "controllers/repair/repair_controller.hpp"
#include "engine/pods/detached_pods.hpp"
#include "engine/pods/placeholder_sweep.hpp"
#include "providers/registry/table.hpp"
#include "sources/queue/consumer.hpp"
#include "sources/status_checks/status_checks.hpp"

namespace lifeboat::app {
namespace {

using Running = std::shared_ptr<void>;

Running start_detached_pods(const SourceSetup& setup, bool /*is_on*/) {
  return std::make_shared<engine::DetachedPodWatch>(setup.services.evacuations.services(), setup.services.log, "");
}

Running start_placeholder_sweep(const SourceSetup& setup, bool /*is_on*/) {
  return std::make_shared<engine::PlaceholderSweep>(setup.services.evacuations.services(), setup.services.log, "");
}

Running start_queue(const SourceSetup& setup, bool /*is_on*/) {
  const Settings& settings = setup.settings;
  auto consumer = std::make_shared<queue::Consumer>(
      *setup.aws, setup.services.client, setup.services.evacuations, setup.services.log,
      queue::Consumer::Setup{.settings = settings.queue,
                             .policy = settings.policy,
                             .store_namespace = settings.policy.own_pod_namespace,
                             .store_name = settings.lease_name + "-hooks"});
  setup.health_checks.emplace_back([&queue = *consumer] { return queue.health(); });
  return consumer;
}

Running start_machine_deletions(const SourceSetup& setup, bool /*is_on*/) {
  return std::make_shared<deletions::MachineDeletions>(setup.services, setup.owners,
                                                       *setup.owners.api(setup.settings.machine_api));
}

// A platform without hooks has no flag of its own. Where its machines are followed, those of spot nodes are replaced.
Running start_spot_replacements(const SourceSetup& setup, bool /*is_on*/) {
  auto running = std::make_shared<std::list<deletions::MachineDeletions>>();
  for (providers::MachineApi& api : setup.owners.apis()) {
    if (!api.platform().has_hooks()) {
      running->emplace_back(setup.services, setup.owners, api);
    }
  }
  return running;
}

Running start_status_checks(const SourceSetup& setup, bool /*is_on*/) {
  const Settings& settings = setup.settings;
  return std::make_shared<status_checks::StatusChecks>(
      setup.services, settings.status_checks ? std::optional(settings.status_check_interval) : std::nullopt);
}

Running start_hook_sweep(const SourceSetup& setup, bool /*is_on*/) {
  const providers::Services& services = setup.services;
  auto tasks = std::make_shared<TaskGroup>(services.loop);
  for (const providers::Platform* platform : providers::platforms()) {
    if (platform->has_hooks() && platform->name != setup.settings.machine_api) {
      tasks->spawn(deletions::sweep_hooks({.client = services.machine_client,
                                           .effects = services.effects,
                                           .log = services.log,
                                           .scope = services.scope,
                                           .is_to_go = std::bind_front(&providers::Services::owns_hook, &services)},
                                          *platform));
    }
  }
  return tasks;
}

Running start_node_deletions(const SourceSetup& setup, bool is_on) {
  return std::make_shared<deletions::NodeDeletions>(setup.services, setup.owners, setup.power, is_on);
}

Running start_repair(const SourceSetup& setup, bool is_on) {
  return std::make_shared<repair::RepairController>(setup.services, setup.owners, setup.power, setup.router, is_on);
}

Running start_maintenance(const SourceSetup& setup, bool is_on) {
  const std::optional<net::Url>& url = setup.settings.prometheus_url;
  return std::make_shared<maintenance::MaintenanceController>(
      setup.services, setup.owners, setup.router, maintenance::Prometheus{setup.prometheus, url ? url->user_info : ""},
      is_on);
}

Running start_operator(const SourceSetup& setup, bool /*is_on*/) {
  const Settings& settings = setup.settings;
  const auto text_of = [](const net::Url& url) { return url.origin() + url.path; };
  return std::make_shared<node_agents::Operator>(
      setup.services.evacuations.services(), setup.services.log, settings.agents,
      node_agents::Defaults{.namespace_name = settings.policy.own_pod_namespace,
                            .metadata_url = text_of(settings.aws.metadata_url),
                            .aws_endpoint = settings.aws.endpoint ? text_of(*settings.aws.endpoint) : ""});
}

Running start_nth_gauges(const SourceSetup& setup, bool /*is_on*/) {
  auto tasks = std::make_shared<TaskGroup>(setup.services.loop);
  tasks->spawn(nth::count_tagged_forever(*setup.aws, setup.services.evacuations, setup.settings.queue.managed_tag));
  return tasks;
}

constexpr auto entries = std::to_array<SourceEntry>({
    {source_name::queue, [](const Settings& s) { return !s.queue.url.empty(); }, start_queue},
    {source_name::machine_deletion, [](const Settings& s) { return !s.machine_api.empty(); }, start_machine_deletions},
    {source_name::node_deletion, [](const Settings& s) { return s.drain_on_node_deletion; }, start_node_deletions,
     true},
    {source_name::repair, [](const Settings& s) { return s.repair; }, start_repair, true},
    {source_name::maintenance, [](const Settings& s) { return s.maintenance; }, start_maintenance, true},
    {"", [](const Settings& s) { return s.terminates_machines(); }, start_spot_replacements},
    {"", [](const Settings& s) { return s.status_checks || s.repair; }, start_status_checks},
    {"", [](const Settings&) { return true; }, start_hook_sweep},
    {"", [](const Settings&) { return true; }, start_detached_pods},
    {"", [](const Settings&) { return true; }, start_placeholder_sweep},
    {"", [](const Settings& s) { return !s.agents.image.empty(); }, start_operator},
    {"", [](const Settings& s) { return s.nth.stands_in && s.metrics && !s.queue.url.empty(); }, start_nth_gauges},
});

}  // namespace

std::span<const SourceEntry> controller_sources() { return entries; }

std::set<std::string_view> sources_of(const Settings& settings) {
  std::set<std::string_view> names;
  for (const SourceEntry& entry : entries) {
    if (!entry.name.empty() && entry.is_on(settings)) {
      names.insert(entry.name);
    }
  }
  return names;
}

}  // namespace lifeboat::app
