#include "cli/controller.hpp"

#include <utility>

#include "kube/permission_log.hpp"

namespace lifeboat::cli {
namespace {

// With a random part, since a restarted container keeps its name.
std::string make_identity(const Settings& settings, const Environment& environment, Loop& loop) {
  std::string name = settings.policy.own_pod_name;
  name = name.empty() ? environment.get("HOSTNAME") : name;
  return fmt::format("{}_{:08x}", name.empty() ? "lifeboat" : excerpt(name),
                     static_cast<std::uint32_t>(loop.random() * 0x1p32));
}

}  // namespace

Result<std::unique_ptr<Controller>> Controller::create(kube::Client& client, net::Network& network, Settings settings,
                                                       const Environment& environment, const Log& log) {
  settings.policy.evicts_own_pod = true;
  settings.policy.hears_of_hooks = !settings.queue.url.empty();
  if (settings.policy.own_pod_namespace.empty()) {
    settings.policy.own_pod_namespace = client.default_namespace();
  }
  auto controller =
      std::make_unique<Controller>(client, settings, make_identity(settings, environment, client.loop()), log);
  const auto may_act = [self = controller.get()] { return self->may_act(); };
  client.fence(may_act);
  if (const auto queue = net::parse_url(settings.queue.url)) {
    auto aws = aws::Client::create({.loop = client.loop(),
                                    .network = network,
                                    .log = log,
                                    .environment = environment,
                                    .now = [&client] { return client.now(); },
                                    .may_act = may_act},
                                   settings.aws, *queue);
    if (!aws) {
      return std::unexpected(aws.error());
    }
    controller->aws_ = std::move(*aws);
  }
  return controller;
}

Controller::Controller(kube::Client& client, Settings settings, std::string identity, const Log& log)
    : client_(client),
      settings_(std::move(settings)),
      identity_(std::move(identity)),
      log_(kube::with_each_permission_once(client.loop(), log)),
      nodes_(client, log_, {.what = "the Nodes", .path = "/api/v1/nodes"}, kube::decode_node),
      cache_state_changed_(client.loop()),
      subscription_(nodes_.subscribe([this](const Node* changed) { on_node_change(changed); })),
      tasks_(client.loop()) {
  tasks_.spawn(start());
}

Controller::Term::Term(Controller& controller)
    : events(controller.client_, controller.log_, controller.settings_.node_name,
             controller.settings_.emit_events && !controller.settings_.dry_run),
      caches(controller.client_, controller.log_),
      fleet({.loop = controller.client_.loop(),
             .client = controller.client_,
             .events = events,
             .nodes = controller.nodes_,
             .caches = caches,
             .policy = controller.settings_.policy},
            controller.log_, controller.settings_.pacing, controller.settings_.dry_run) {
  const Settings& settings = controller.settings_;
  if (controller.aws_) {
    queue.emplace(*controller.aws_, controller.client_, fleet, controller.log_,
                  queue::Consumer::Setup{.settings = settings.queue,
                                         .policy = settings.policy,
                                         .ledger_namespace = settings.policy.own_pod_namespace,
                                         .ledger_name = settings.lease_name + "-hooks",
                                         .dry_run = settings.dry_run});
  }
}

// Not before the Nodes are known: a node that seems to be missing would have its hook completed.
Task<> Controller::start() {
  while (!nodes_.is_ready()) {
    co_await cache_state_changed_.wait();
  }
  if (!settings_.leader_elect || settings_.dry_run) {
    term_.emplace(*this);
    co_return;
  }
  election_.emplace(client_, log_,
                    kube::Election::Seat{.namespace_name = settings_.policy.own_pod_namespace,
                                         .lease_name = settings_.lease_name,
                                         .identity = identity_},
                    kube::Election::Replica{.start_leading = [this] { term_.emplace(*this); },
                                            .stop_leading = [this] { term_.reset(); },
                                            .is_leaving = [this] { return is_leaving(); }});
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

void Controller::on_node_change(const Node* changed) {
  if (changed == nullptr) {
    cache_state_changed_.notify();
  } else if (changed->name == settings_.node_name && std::exchange(was_leaving_, is_leaving()) != is_leaving() &&
             election_) {
    election_->wake();
  }
}

Result<> Controller::readiness() const {
  if (!nodes_.is_ready()) {
    return fail("the Nodes have not been read");
  }
  if (election_ && !election_->health()) {
    return election_->health();
  }
  return term_ && term_->queue ? term_->queue->health() : Result<>();
}

}  // namespace lifeboat::cli
