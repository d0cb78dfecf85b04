#include "app/leader.hpp"

#include "app/event_source.hpp"
#include "sources/deletions/cleanup.hpp"

namespace lifeboat::app {
namespace {

const providers::Platform* chosen_platform(const Settings& settings) {
  if (settings.machine_api.empty()) {
    return nullptr;
  }
  return settings.machine_api == providers::openshift().name ? &providers::openshift() : &providers::cluster_api();
}

}  // namespace

Leader::Leader(kube::Client& client, kube::Cache<Node>& nodes, aws::Client* aws, const Settings& settings,
               const Log& log, const WebhookSender& webhook_sender)
    : events_(client, log, event_source_of(settings, nullptr), settings.emit_events && !settings.dry_run),
      caches_(client, log),
      fleet_({.loop = client.loop(),
              .client = client,
              .events = events_,
              .nodes = nodes,
              .caches = caches_,
              .policy = settings.policy,
              .webhook_sender = webhook_sender},
             log, settings.pacing, settings.dry_run),
      services_{.loop = client.loop(),
                .client = client,
                .events = events_,
                .evacuations = fleet_,
                .log = log,
                .dry_run = settings.dry_run},
      owners_(services_, chosen_platform(settings), settings.ends_machines(),
              settings.deals_with_machines() ? aws : nullptr),
      power_(services_, owners_),
      node_deletions_(services_, owners_, power_, settings.drain_on_node_deletion),
      repairer_(services_, owners_, power_, settings.repair),
      tasks_(client.loop()) {
  client.metrics().add(metric::leader);
  if (!settings.dry_run) {
    detached_pods_.emplace(client, nodes, log, "");
  }
  if (!settings.agents.image.empty()) {
    const auto text_of = [](const net::Url& url) { return url.origin() + url.path; };
    operator_.emplace(
        client, nodes, log, settings.agents,
        node_agents::Defaults{.namespace_name = settings.policy.own_pod_namespace,
                              .metadata_url = text_of(settings.aws.metadata_url),
                              .aws_endpoint = settings.aws.endpoint ? text_of(*settings.aws.endpoint) : ""},
        settings.dry_run);
  }
  if (!settings.queue.url.empty()) {
    queue_.emplace(*aws, client, fleet_, log,
                   queue::Consumer::Setup{.settings = settings.queue,
                                          .policy = settings.policy,
                                          .store_namespace = settings.policy.own_pod_namespace,
                                          .store_name = settings.lease_name + "-hooks",
                                          .dry_run = settings.dry_run,
                                          .counts_tagged = settings.policy.speaks_as_nth && settings.metrics});
  }
  if (providers::MachineApi* api = owners_.chosen_api()) {
    machine_deletions_.emplace(services_, *api);
  }
  for (const providers::Platform* platform : {&providers::openshift(), &providers::cluster_api()}) {
    if (platform != chosen_platform(settings)) {
      tasks_.spawn(deletions::sweep_hooks(client, *platform, log, settings.dry_run));
    }
  }
}

}  // namespace lifeboat::app
