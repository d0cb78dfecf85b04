#include "app/wiring.hpp"

#include "compat/nth/names.hpp"
#include "compat/nth/reporter.hpp"
#include "core/base/text.hpp"
#include "kube/requests.hpp"

namespace lifeboat::app {
namespace {

std::unique_ptr<engine::Reporter> make_reporter(kube::Client& client, const Settings& settings, const Log& log,
                                                const InstanceFacts* facts) {
  kube::EventSource source{
      .component = "lifeboat", .host = settings.node_name, .annotations = settings.nth.event_annotations};
  if (!settings.nth.stands_in) {
    return std::make_unique<engine::Reporter>(client, log, source, settings.emit_events);
  }
  source.component = nth::name;
  source.late_annotations = facts;
  source.last_late_annotation = nth::last_instance_fact;
  return std::make_unique<nth::Reporter>(client, log, source, settings.emit_events, settings.nth.log_format);
}

}  // namespace

Settings for_daemon(Settings settings) {
  settings.policy.own_node_name = settings.node_name;
  settings.queue.names_groups = settings.webhook.url.has_value();
  settings.queue.completes_every_hook = settings.nth.stands_in;
  const bool shows_dry_run = settings.dry_run && settings.posts_events_in_dry_run;
  // In a dry run no notice is stored, so the controller never learns of one that an agent sees.
  settings.report_only = settings.report_only && !shows_dry_run;
  settings.emit_events = settings.emit_events && (shows_dry_run || !settings.dry_run) && !settings.report_only;
  if (settings.dry_run) {
    settings.leader_elect = false;
    settings.history_retention = 0s;
    settings.eviction_guard = false;
    // Each message is hidden from the queue's real consumer for as short a time as can be without spinning.
    settings.queue.visibility = 1s;
    settings.queue.max_polls = 1;
  }
  return settings;
}

Result<std::unique_ptr<kube::Client>> connect(Loop& loop, net::Network& network, const kube::ConfigSources& sources,
                                              const Environment& environment) {
  const auto config = kube::load_config(sources, environment);
  return config ? kube::Client::create(loop, network, *config) : std::unexpected(config.error());
}

Result<std::unique_ptr<kube::Client>> connect_to_management(Loop& loop, net::Network& network, const Settings& settings,
                                                            const Environment& environment) {
  if (!settings.scope.is_remote()) {
    return nullptr;
  }
  if (!settings.scope.cluster_name.empty() && !is_label_value(settings.scope.cluster_name)) {
    return fail("--cluster-name: \"{}\" cannot be the name of a Cluster", excerpt(settings.scope.cluster_name, 80));
  }
  auto client = connect(loop, network, {.kubeconfig = settings.scope.management_kubeconfig}, environment);
  RETURN_IF_ERROR_WHILE("--management-kubeconfig", client);
  if (settings.dry_run) {
    (*client)->make_read_only();
  }
  return client;
}

EngineParts::EngineParts(kube::Client& client, kube::Cache<Node>& nodes, const Settings& settings, const Log& log,
                         WebhookSender webhook_sender, const InstanceFacts* facts)
    : reporter_(make_reporter(client, settings, log, facts)),
      effects_(client, log, settings.dry_run),
      caches_(client, log),
      services_{.loop = client.loop(),
                .client = client,
                .reporter = *reporter_,
                .effects = effects_,
                .nodes = nodes,
                .caches = caches_,
                .policy = settings.policy,
                .webhook_sender = std::move(webhook_sender)} {
  caches_.has_nths_role = settings.nth.stands_in;
  if (settings.dry_run && settings.posts_events_in_dry_run) {
    client.except_from_read_only(kube::path_of("v1", "default", "events"));
  }
}

}  // namespace lifeboat::app
