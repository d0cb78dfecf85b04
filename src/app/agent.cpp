#include "app/agent.hpp"

#include <utility>

#include "compat/nth/marks.hpp"
#include "compat/nth/names.hpp"
#include "sources/sentinel/sentinel.hpp"
#include "store/objects.hpp"

namespace lifeboat::app {
namespace {

// A DaemonSet's pods are named after it, with five random characters that have no vowel.
std::string without_random_suffix(const std::string& pod_name) {
  constexpr std::size_t length = 5;
  const auto dash = pod_name.find_last_not_of("bcdfghjklmnpqrstvwxz2456789");
  return dash != std::string::npos && pod_name[dash] == '-' && dash + 1 + length == pod_name.size()
             ? pod_name.substr(0, dash)
             : pod_name;
}

Settings as_agent(Settings settings, const kube::Client& client) {
  EvacuatorPolicy& policy = settings.policy;
  const std::string& space = policy.own_pod_namespace.empty() ? client.default_namespace() : policy.own_pod_namespace;
  policy.self = {
      .role = Role::Agent,
      .name = policy.own_pod_name.empty() ? space : space + "/" + without_random_suffix(policy.own_pod_name)};
  return for_daemon(std::move(settings));
}

}  // namespace

Agent::Agent(kube::Client& client, std::shared_ptr<net::HttpClient> http, Settings settings, Log log,
             WebhookSender webhook_sender, InstanceFacts& facts)
    : loop_(client.loop()),
      settings_(as_agent(std::move(settings), client)),
      log_(std::move(log)),
      http_(std::move(http)),
      nodes_(client, log_,
             {.what = "the Node",
              .path = "/api/v1/nodes",
              .only_name = settings_.node_name,
              .idle_poll_interval = settings_.nth.idle_poll_interval},
             store::decode_node_with_volumes),
      engine_(client, nodes_, settings_, log_, std::move(webhook_sender), &facts),
      evacuator_(engine_.services(), settings_.node_name, log_,
                 {.report_only = settings_.report_only, .is_starting = true}),
      subscription_(nodes_.subscribe([this](const Node*) { on_node_change(); })),
      facts_(facts) {
  if (!settings_.report_only) {
    detached_pod_sweep_ = engine::sweep_detached_pods(engine_.services(), log_, settings_.node_name);
  }
  if (!settings_.reboot_sentinel.empty()) {
    tasks_.spawn(sentinel::keep_condition(engine_.services(), log_, settings_.node_name, settings_.reboot_sentinel,
                                          settings_.reboot_sentinel_delay));
  }
  if (const Cloud* cloud = find_cloud(settings_.cloud)) {
    read_metadata(*cloud);
  }
}

Result<> Agent::readiness() const {
  if (nodes_.find(settings_.node_name) == nullptr || (!source_ && settings_.cloud != no_cloud)) {
    return fail("the Node has not been found");
  }
  const Result<> in_touch = nodes_.health();
  return in_touch && source_ ? source_->health() : in_touch;
}

void Agent::adopt_nth_marks(Time booted) {
  if (!settings_.report_only) {
    evacuator_.always_mutate([booted](Node& node, Time now) { nth::adopt_marks(node, booted, now); });
  }
}

void Agent::on_node_change() {
  evacuator_.wake();
  const Node* node = nodes_.find(settings_.node_name);
  if (node == nullptr) {
    if (nodes_.is_ready()) {
      node_lookup_failures_.report("there is none of that name: waiting for it to appear");
    }
    return;
  }
  node_lookup_failures_.resolve();
  // Its watch is of the whole cluster, which a thousand agents should not keep for nothing.
  const bool makes_room = settings_.policy.rules.make_room || (node->terms() != nullptr && node->terms()->make_room) ||
                          std::ranges::any_of(node->notices, &Notice::make_room);
  if (makes_room && !settings_.report_only && !placeholder_sweep_) {
    tasks_.spawn(start_sweep());
  }
  if (source_ || settings_.cloud == no_cloud) {
    return;
  }
  const Cloud* cloud = cloud_of(node->provider_id);
  // Clusters without a cloud provider set no providerID, and polling in vain costs less than a missed notice.
  if (cloud == nullptr) {
    log_.info("Assuming AWS, since the providerID names no cloud", {{"provider_id", node->provider_id}});
    cloud = find_cloud("aws");
  }
  assert_that(cloud != nullptr, "the table of clouds has AWS");
  read_metadata(*cloud);
}

// As a task, since a listener must not subscribe to its own list.
Task<> Agent::start_sweep() {
  if (!placeholder_sweep_) {
    placeholder_sweep_ = engine::sweep_placeholders(engine_.services(), log_, settings_.node_name);
  }
  co_return;
}

void Agent::read_metadata(const Cloud& cloud) {
  log_.info("Watching instance metadata for notices",
            {{"cloud", std::string(cloud.name)}, {"url", settings_.aws.metadata_url.origin()}});
  const engine::Services& services = engine_.services();
  source_ = cloud.start(
      {.services = services,
       .http = http_,
       .log = log_,
       .outputs = {
           .on_listing = [this](Listing listing) { evacuator_.take(std::move(listing)); },
           .on_failure = [&services](std::string_view path) { services.reporter.source_failed("metadata", path); },
           .on_unreadable = [this](const KubeEvent& warning) { evacuator_.emit_event(warning); },
           .now = [&services] { return services.client.now(); }}});
  if (cloud.name == "aws" && (settings_.webhook.url || (settings_.nth.stands_in && settings_.emit_events))) {
    tasks_.spawn(nth::learn_instance_facts(loop_, http_, log_, facts_));
  }
}

}  // namespace lifeboat::app
