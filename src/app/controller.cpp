#include "app/controller.hpp"

#include <utility>

#include "core/base/find.hpp"
#include "core/notices/deadline.hpp"
#include "kube/client.hpp"
#include "store/custom_resources.hpp"
#include "store/leases.hpp"

namespace lifeboat::app {
namespace {

Settings as_controller(Settings settings, const kube::Client& client) {
  if (settings.nth.workers > 0) {
    settings.limits = {.max_in_group = {.amount = 100, .percent = true}, .max_in_cluster = settings.nth.workers};
  }
  EvacuatorPolicy& policy = settings.policy;
  set_if_empty(policy.own_pod_namespace, client.default_namespace());
  policy.self = {.role = Role::Controller, .name = policy.own_pod_namespace + "/" + settings.lease_name};
  policy.own_sources = sources_of(settings);
  return for_daemon(std::move(settings));
}

Task<> warn_of_old_crds(kube::Client& client, Log log) {
  constexpr int max_attempts = 10;
  Backoff pauses(1s, 1min);
  for (int attempt = 0; attempt < max_attempts; ++attempt) {
    if (const auto crds = co_await store::read_crds(client)) {
      // Leaving one out is a choice, such as for no history.
      if (!crds->outdated.empty()) {
        log.warn(fmt::format("{}. {}", store::describe(*crds), store::how_to_update_crds));
      }
      co_return;
    }
    co_await client.loop().sleep(pauses.next(client.loop()));
  }
}

// With a random part, since a restarted container keeps its name.
std::string make_identity(const Settings& settings, const Environment& environment, Loop& loop) {
  std::string name = settings.policy.own_pod_name;
  set_if_empty(name, environment.get("HOSTNAME"));
  return fmt::format("{}_{:08x}", name.empty() ? "lifeboat" : excerpt(name),
                     static_cast<std::uint32_t>(loop.random() * 0x1p32));
}

}  // namespace

Result<std::unique_ptr<Controller>> Controller::create(kube::Client& client, net::Network& network, Settings settings,
                                                       const Environment& environment, const Log& log,
                                                       WebhookSender webhook_sender) {
  if (settings.policy.cordon_only && settings.maintenance) {
    return fail("with --cordon-only, --enable-maintenance would reboot nodes that still have their pods");
  }
  if (settings.policy.cordon_only && settings.terminates_machines()) {
    return fail("with --cordon-only, {} would end machines that still have their pods",
                settings.repair ? "--enable-node-repair" : "--drain-on-node-deletion");
  }
  settings = as_controller(std::move(settings), client);
  auto controller =
      std::make_unique<Controller>(client, settings, make_identity(settings, environment, client.loop()), log);
  controller->webhook_sender_ = std::move(webhook_sender);
  const auto may_act = [self = controller.get()] { return self->may_act(); };
  client.fence(may_act);
  auto management = connect_to_management(client.loop(), network, settings, environment);
  RETURN_IF_ERROR(management);
  controller->management_ = std::move(*management);
  if (controller->management_) {
    controller->management_->fence(may_act);
  }
  if (settings.prometheus_url) {
    const auto authorities =
        settings.prometheus_ca_file.empty() ? std::string() : read_file(settings.prometheus_ca_file);
    RETURN_IF_ERROR_WHILE("--prometheus-ca-file", authorities);
    auto http = network.open({.url = *settings.prometheus_url, .tls = {.authorities = *authorities}});
    RETURN_IF_ERROR_WHILE("--prometheus-url", http);
    controller->prometheus_ = std::move(*http);
  }
  const auto queue = net::parse_url(settings.queue.url);
  // A cluster that is not on AWS has no region, and its machines have other providers.
  if (queue || (settings.deals_with_machines() && !aws::configured_region(settings.aws, environment).empty())) {
    auto aws = aws::Client::create({.loop = client.loop(),
                                    .network = network,
                                    .log = log,
                                    .metrics = client.metrics(),
                                    .environment = environment,
                                    .now = [&client] { return client.now(); },
                                    .on_date = [&client](Time date) { client.clock().note_present(date); },
                                    .may_act = may_act},
                                   settings.aws, queue ? std::optional(*queue) : std::nullopt);
    RETURN_IF_ERROR(aws);
    controller->aws_ = std::move(*aws);
  } else if (settings.status_checks) {
    return fail("--enable-instance-status-checks needs --aws-region");
  }
  return controller;
}

Controller::Controller(kube::Client& client, Settings settings, std::string identity, const Log& log)
    : client_(client),
      settings_(std::move(settings)),
      identity_(std::move(identity)),
      log_(kube::with_each_permission_once(client.loop(), log)),
      nodes_(client, log_,
             {.what = "the Nodes", .path = "/api/v1/nodes", .idle_poll_interval = settings_.nth.idle_poll_interval},
             store::decode_node),
      subscription_(nodes_.subscribe([this](const Node* changed) { on_node_change(changed); })) {
  client.metrics().add(metric::leader, {}, 0);
  if (settings_.repair) {
    outages_.emplace(client, [this] { return nodes_.health() && !(election_ && election_->is_failing()); });
  }
  if (settings_.history_retention > 0s) {
    history_.emplace(client, nodes_, settings_.limits);
  }
  if (settings_.eviction_guard) {
    guard_.emplace(client, nodes_, log_,
                   GuardPolicy{.max_hold = settings_.eviction_guard_max_hold,
                               .replace_first = settings_.policy.rules.replace_first,
                               .settle_timeout = settings_.policy.rules.settle_timeout},
                   settings_.policy.own_pod_namespace);
  }
  if (!settings_.nth.stands_in) {
    tasks_.spawn(warn_of_old_crds(client_, log_));
  }
  tasks_.spawn(start());
}

void Controller::start_leading() {
  // The last leader did not hand over, so it may have been cut off, before this process was there to see it.
  if (const auto since = election_ ? election_->abandoned_since() : std::nullopt; since && outages_) {
    outages_->note_since(*since);
  }
  leader_.emplace(Leader::Dependencies{.client = client_,
                                       .management = management_.get(),
                                       .nodes = nodes_,
                                       .aws = aws_.get(),
                                       .outages = [this] { return outages_ ? outages_->read() : Outages{}; },
                                       .prometheus = prometheus_,
                                       .history = history_ ? &*history_ : nullptr,
                                       .guard = eviction_guard()},
                  settings_, log_, webhook_sender_);
}

// Not before the Nodes are known: a node that seems to be missing would have its hook completed.
Task<> Controller::start() {
  while (!nodes_.is_ready()) {
    co_await cache_state_changed_.wait();
  }
  if (!settings_.leader_elect || (settings_.election_is_optional && co_await is_lease_forbidden())) {
    start_leading();
    co_return;
  }
  settings_.policy.self.holds_lease = true;
  election_.emplace(client_, log_,
                    kube::Election::Options{.namespace_name = settings_.policy.own_pod_namespace,
                                            .lease_name = settings_.lease_name,
                                            .identity = identity_,
                                            .label = {std::string(store::election_label), "controller"},
                                            .successor_annotation = std::string(store::successor_key)},
                    kube::Election::Replica{.start_leading = [this] { start_leading(); },
                                            .stop_leading = [this] { leader_.reset(); },
                                            .is_leaving = [this] { return is_leaving(); }});
}

Task<bool> Controller::is_lease_forbidden() {
  const std::string path =
      kube::path_of("coordination.k8s.io/v1", settings_.policy.own_pod_namespace, "leases", settings_.lease_name);
  for (Backoff pauses(250ms, 2s);; co_await client_.loop().sleep(pauses.next(client_.loop()))) {
    const auto lease = co_await client_.call_for_lease({.path = path});
    if (lease || lease.error().code == 404) {
      co_return false;
    }
    if (lease.error().code == 403) {
      log_.warn("Running without leader election", {{"error", lease.error().text()}});
      co_return true;
    }
  }
}

Task<> Controller::stop() {
  tasks_.cancel();
  if (election_) {
    co_await election_->resign();
  }
}

bool Controller::is_leaving() const {
  const Node* own = nodes_.find(settings_.node_name);
  return own != nullptr && own->is_being_drained();
}

// A node can write any time, and a later one brings other nodes' deadlines forward. So that takes two nodes.
void Controller::note_times_of(const Node& node) {
  const Time of_notices = latest_past_time(node);
  const Time shown = std::max(of_notices, node.heartbeat);
  if (of_notices <= client_.loop().wall_time() + unnoticed_skew) {
    client_.clock().note_past(of_notices);
  }
  if (latest_node_time_.second != node.name) {
    client_.clock().note_heartbeat(std::min(shown, latest_node_time_.first));
  }
  latest_node_time_ = std::max(latest_node_time_, std::pair(shown, node.name));
}

void Controller::on_node_change(const Node* changed) {
  if (changed == nullptr) {
    cache_state_changed_.notify();
    return;
  }
  note_times_of(*changed);
  if (changed->name == settings_.node_name && was_leaving_ != is_leaving()) {
    was_leaving_ = is_leaving();
    if (election_) {
      election_->wake();
    }
  }
}

Result<> Controller::readiness() const {
  if (!nodes_.is_ready()) {
    return fail("the Nodes have not been read");
  }
  // The Service would send it reviews that it cannot judge yet.
  if (guard_ && guard_->caches.is_loading()) {
    return fail("{}", guard_->caches.why_unusable());
  }
  RETURN_IF_ERROR(nodes_.health());
  RETURN_IF_ERROR(election_ ? election_->health() : Result<>());
  return leader_ ? leader_->health() : Result<>();
}

}  // namespace lifeboat::app
