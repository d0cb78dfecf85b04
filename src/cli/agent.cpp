#include "cli/agent.hpp"

#include <utility>

namespace lifeboat::cli {

Agent::Agent(kube::Client& client, std::shared_ptr<net::HttpClient> metadata, Settings settings, Log log)
    : loop_(client.loop()),
      metrics_(client.metrics()),
      settings_(std::move(settings)),
      log_(std::move(log)),
      metadata_(std::move(metadata)),
      events_(client, log_, settings_.node_name, settings_.emit_events && !settings_.dry_run && !settings_.report_only),
      nodes_(client, log_, {.what = "the Node", .path = "/api/v1/nodes", .only_name = settings_.node_name},
             kube::decode_node),
      caches_(client, log_),
      evacuator_({.loop = loop_,
                  .client = client,
                  .events = events_,
                  .nodes = nodes_,
                  .caches = caches_,
                  .policy = settings_.policy},
                 settings_.node_name, log_, {.report_only = settings_.report_only, .dry_run = settings_.dry_run}),
      finding_node_(loop_, log_, "find the Node"),
      choosing_cloud_(loop_, log_, "read this cloud's notices"),
      subscription_(nodes_.subscribe([this](const Node*) { on_node_change(); })) {
  if (settings_.cloud == "aws") {
    read_aws_metadata();
  }
}

Result<> Agent::readiness() const {
  if (nodes_.find(settings_.node_name) == nullptr) {
    return fail("the Node has not been found");
  }
  return source_ ? source_->health() : fail("the node's cloud is not supported");
}

void Agent::on_node_change() {
  evacuator_.wake();
  if (const Node* node = nodes_.find(settings_.node_name)) {
    finding_node_.resolve();
    if (!source_) {
      choose_cloud(*node);
    }
  } else if (nodes_.is_ready()) {
    finding_node_.report("there is none of that name: waiting for it to appear");
  }
}

void Agent::choose_cloud(const Node& node) {
  const std::string& id = node.provider_id;
  if (id.starts_with("azure:") || id.starts_with("gce:")) {
    choosing_cloud_.report(fmt::format("the providerID is {}, and only AWS is supported", id));
    return;
  }
  // Clusters without a cloud provider set no providerID, and polling in vain costs less than a missed notice.
  if (!id.starts_with("aws:")) {
    log_.info("Assuming AWS, since the providerID names no cloud", {{"provider_id", id}});
  }
  read_aws_metadata();
}

void Agent::read_aws_metadata() {
  log_.info("Watching EC2 instance metadata for notices", {{"url", settings_.aws.metadata_url.origin()}});
  source_.emplace(
      loop_, metadata_, log_, settings_.policy,
      aws::MetadataSource::Outputs{.on_listing = [this](Listing listing) { evacuator_.take(std::move(listing)); },
                                   .on_failure = [this] { metrics_.add(Metric::SourceErrors, {"metadata"}); },
                                   .on_blind = [this](const Announcement& warning) { evacuator_.announce(warning); }});
}

}  // namespace lifeboat::cli
