#include "cli/term.hpp"

#include "cli/event_voice.hpp"
#include "machines/cleanup.hpp"

namespace lifeboat::cli {
namespace {

const machines::Flavour* chosen_flavour(const Settings& settings) {
  if (settings.machine_api.empty()) {
    return nullptr;
  }
  return settings.machine_api == machines::openshift().name ? &machines::openshift() : &machines::cluster_api();
}

}  // namespace

Term::Term(kube::Client& client, kube::Cache<Node>& nodes, aws::Client* aws, const Settings& settings, const Log& log,
           const Messenger& messenger)
    : events_(client, log, voice_of(settings, nullptr), settings.emit_events && !settings.dry_run),
      caches_(client, log),
      fleet_({.loop = client.loop(),
              .client = client,
              .events = events_,
              .nodes = nodes,
              .caches = caches_,
              .policy = settings.policy,
              .messenger = messenger},
             log, settings.pacing, settings.dry_run),
      services_{.loop = client.loop(),
                .client = client,
                .events = events_,
                .board = fleet_,
                .log = log,
                .dry_run = settings.dry_run},
      owners_(services_, chosen_flavour(settings), settings.ends_machines(),
              settings.deals_with_machines() ? aws : nullptr),
      power_(services_, owners_),
      node_keeper_(services_, owners_, power_, settings.drain_on_node_deletion),
      repairer_(services_, owners_, power_, settings.repair),
      tasks_(client.loop()) {
  client.metrics().add(Metric::Leader);
  if (!settings.dry_run) {
    strays_.emplace(client, nodes, log, "");
  }
  if (!settings.agents.image.empty()) {
    const auto text_of = [](const net::Url& url) { return url.origin() + url.path; };
    operator_.emplace(client, nodes, log, settings.agents,
                      agents::Defaults{.namespace_name = settings.policy.own_pod_namespace,
                                       .metadata_url = text_of(settings.aws.metadata_url),
                                       .aws_endpoint = settings.aws.endpoint ? text_of(*settings.aws.endpoint) : ""},
                      settings.dry_run);
  }
  if (!settings.queue.url.empty()) {
    queue_.emplace(*aws, client, fleet_, log,
                   queue::Consumer::Setup{.settings = settings.queue,
                                          .policy = settings.policy,
                                          .ledger_namespace = settings.policy.own_pod_namespace,
                                          .ledger_name = settings.lease_name + "-hooks",
                                          .dry_run = settings.dry_run,
                                          .counts_tagged = settings.policy.speaks_as_nth && settings.metrics});
  }
  if (machines::MachineApi* api = owners_.chosen_api()) {
    machine_keeper_.emplace(services_, *api);
  }
  for (const machines::Flavour* flavour : {&machines::openshift(), &machines::cluster_api()}) {
    if (flavour != chosen_flavour(settings)) {
      tasks_.spawn(machines::sweep_hooks(client, *flavour, log, settings.dry_run));
    }
  }
}

}  // namespace lifeboat::cli
