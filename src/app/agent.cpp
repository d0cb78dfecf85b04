#include "app/agent.hpp"

#include <utility>

#include "app/event_source.hpp"
#include "compat/nth/instance_facts.hpp"
#include "sources/aws/metadata_source.hpp"
#include "sources/azure/event_source.hpp"
#include "sources/gcp/metadata_source.hpp"

namespace lifeboat::app {
namespace {

std::string cloud_of(const std::string& provider_id, const Log& log) {
  if (provider_id.starts_with("azure:") || provider_id.starts_with("gce:")) {
    return provider_id.starts_with("gce:") ? "gcp" : "azure";
  }
  // Clusters without a cloud provider set no providerID, and polling in vain costs less than a missed notice.
  if (!provider_id.starts_with("aws:")) {
    log.info("Assuming AWS, since the providerID names no cloud", {{"provider_id", provider_id}});
  }
  return "aws";
}

NoticeKind kind_read_at(std::string_view path) {
  if (path.contains("maintenance") || path.contains("rebalance")) {
    return path.contains("rebalance") ? NoticeKind::RebalanceRecommendation : NoticeKind::ScheduledEvent;
  }
  return path.contains("lifecycle") ? NoticeKind::ASGLifecycle : NoticeKind::SpotInterruption;
}

}  // namespace

Agent::Agent(kube::Client& client, std::shared_ptr<net::HttpClient> http, Settings settings, Log log,
             WebhookSender webhook_sender, InstanceFacts& facts)
    : loop_(client.loop()),
      metrics_(client.metrics()),
      settings_(std::move(settings)),
      log_(std::move(log)),
      http_(std::move(http)),
      events_(client, log_, event_source_of(settings_, &facts),
              settings_.emit_events && !settings_.dry_run && !settings_.report_only),
      nodes_(client, log_, {.what = "the Node", .path = "/api/v1/nodes", .only_name = settings_.node_name},
             store::decode_node),
      caches_(client, log_),
      evacuator_({.loop = loop_,
                  .client = client,
                  .events = events_,
                  .nodes = nodes_,
                  .caches = caches_,
                  .policy = settings_.policy,
                  .webhook_sender = std::move(webhook_sender)},
                 settings_.node_name, log_, {.report_only = settings_.report_only, .dry_run = settings_.dry_run}),
      finding_node_(loop_, log_, "find the Node"),
      subscription_(nodes_.subscribe([this](const Node*) { on_node_change(); })),
      facts_(facts),
      tasks_(loop_) {
  if (!settings_.report_only && !settings_.dry_run) {
    detached_pods_.emplace(client, nodes_, log_, settings_.node_name);
  }
  if (!settings_.cloud.empty()) {
    read_metadata(settings_.cloud);
  }
}

Result<> Agent::readiness() const {
  if (nodes_.find(settings_.node_name) == nullptr || !source_) {
    return fail("the Node has not been found");
  }
  return source_->health();
}

void Agent::on_node_change() {
  evacuator_.wake();
  if (const Node* node = nodes_.find(settings_.node_name)) {
    finding_node_.resolve();
    if (!source_) {
      read_metadata(cloud_of(node->provider_id, log_));
    }
  } else if (nodes_.is_ready()) {
    finding_node_.report("there is none of that name: waiting for it to appear");
  }
}

void Agent::read_metadata(const std::string& cloud) {
  log_.info("Watching instance metadata for notices", {{"cloud", cloud}, {"url", settings_.aws.metadata_url.origin()}});
  const metadata::Source::Outputs outputs{
      .on_listing = [this](Listing listing) { evacuator_.take(std::move(listing)); },
      .on_failure =
          [this](std::string_view path) {
            metrics_.add(metric::source_errors, {"metadata"});
            if (settings_.policy.speaks_as_nth) {
              metrics_.add(metric::nth_errors, {nth::monitor_of({.kind = kind_read_at(path)}), nth_scope, ""});
            }
          },
      .on_blind = [this](const Announcement& warning) { evacuator_.announce(warning); }};
  if (cloud == "azure") {
    const auto node = [this] { return settings_.dry_run ? nullptr : nodes_.find(settings_.node_name); };
    source_ = std::make_unique<azure::EventSource>(loop_, http_, log_, settings_.policy, node, outputs);
  } else if (cloud == "gcp") {
    source_ = std::make_unique<gcp::MetadataSource>(loop_, http_, log_, settings_.policy, outputs);
  } else {
    source_ = std::make_unique<aws::MetadataSource>(loop_, http_, log_, settings_.policy, outputs);
    if (settings_.webhook.url || (settings_.policy.speaks_as_nth && settings_.emit_events)) {
      tasks_.spawn(aws::learn_instance_facts(loop_, http_, log_, facts_));
    }
  }
}

}  // namespace lifeboat::app
