#include "engine/pods/node_pods.hpp"

#include "core/base/assert.hpp"
#include "store/objects.hpp"

namespace lifeboat::engine {
namespace {

constexpr std::size_t first_checks = 8;
constexpr Duration longest_yield_of_own_pods = 3s;
constexpr Duration time_between_looks_at_storm = 30s;

std::string on_node(const std::string& node_name) { return "spec.nodeName=" + node_name; }

// Nodes that were drained long ago are no storm.
bool are_few_leaving(const Services& services) {
  std::size_t leaving = 0;
  return std::ranges::none_of(services.nodes.items(), [&](const auto& entry) {
    const Node& node = entry.second;
    leaving += std::ranges::any_of(node.notices, &Notice::is_active) && !node.progress().finished ? 1 : 0;
    return leaving > few_drains;
  });
}

// Short of half, most of a list of all pods would be of no use.
bool is_storm(const Services& services) {
  return services.caches.drains > few_drains && 2 * services.caches.drains >= services.nodes.items().size();
}

Task<bool> reach(kube::CatchUp& catch_up, Instant instant) {
  co_await catch_up.reach(instant);
  co_return true;
}

}  // namespace

NodePods::NodePods(NodeContext& context)
    : context_(context), changed_(context.services.loop), tasks_(context.services.loop, context.failure_handler()) {
  tasks_.spawn(follow(++context.services.caches.drains <= few_drains));
}

NodePods::~NodePods() { --context_.services.caches.drains; }

Task<> NodePods::follow(bool is_among_first) {
  const Services& services = context_.services;
  const auto on_change = [this](const Pod* changed) {
    if (changed == nullptr) {
      changed_.notify();
    }
    context_.wake();
  };
  if (!is_among_first && !are_few_leaving(services)) {
    co_await await_size_of_storm();
    shared_ = is_storm(services) ? services.caches.all_pods(time_left() / 2) : nullptr;
  }
  if (shared_) {
    shared_subscription_ = shared_->subscribe(context_.node_name, on_change);
    context_.wake();
    co_await await_shared_list();
    // A node that stays drained must not keep all of the cluster's pods in memory.
    while (is_ready() && is_storm(services)) {
      co_await services.loop.sleep(time_between_looks_at_storm);
    }
  }
  own_ = std::make_unique<kube::Cache<Pod>>(services.client, context_.log,
                                            kube::Query{.what = "the node's pods",
                                                        .path = "/api/v1/pods",
                                                        .field_selector = on_node(context_.node_name),
                                                        .start_from_cache = true,
                                                        .not_older_than = is_ready() ? newest_version() : "",
                                                        .yields_to_evictions = longest_yield_of_own_pods,
                                                        .idle_poll_interval = 15s},
                                            store::decode_pod);
  own_subscription_ = own_->subscribe(on_change);
  set_finished(false);
  while (!own_->is_ready()) {
    co_await changed_.wait();
  }
  shared_subscription_.reset();
  shared_.reset();
}

Duration NodePods::time_left() const {
  return deadline_ ? *deadline_ - context_.services.client.now() : Duration::max();
}

Duration NodePods::time_to_spare() const { return std::clamp<Duration>(time_left() / 6, 0s, 2min); }

// The node's own list must not take it back to before what the shared one has shown. Without a version, the server
// might go through all of the cluster's pods for each node.
std::string NodePods::newest_version() const {
  std::int64_t newest = parse_integer(ready_cache()->version()).value_or(0);
  for (const Pod* pod : all()) {
    newest = std::max(newest, parse_integer(pod->resource_version).value_or(0));
  }
  return std::to_string(newest);
}

// Notices come over a few seconds. The first drains keep the server busy meanwhile, so nothing is lost by this.
Task<> NodePods::await_size_of_storm() {
  const Services& services = context_.services;
  const Instant began = services.loop.now();
  for (std::size_t before = 0; services.caches.drains > before && !is_storm(services) &&
                               services.loop.now() - began < std::min<Duration>(time_left() / 16, 5s);) {
    before = services.caches.drains;
    co_await services.loop.sleep(before > 2 * few_drains ? 1s : 250ms);
  }
}

Task<> NodePods::await_shared_list() {
  const Services& services = context_.services;
  for (const Instant began = services.loop.now(); shared_->cache().state() == kube::CacheState::Loading;) {
    // A list that is slow is so because the server is busy, and a list for each node would only add to that.
    const Instant limit =
        std::min(began + time_to_spare(), std::max(began, shared_->cache().last_listed()) + longest_wait_for_all_pods);
    if (services.loop.now() >= limit) {
      break;
    }
    co_await changed_.wait_until(limit);
  }
}

void NodePods::set_deadline(std::optional<Time> deadline) {
  if (deadline_ != deadline) {
    deadline_ = deadline;
    changed_.notify();
  }
}

void NodePods::set_finished(bool is_finished) { interest_ = own_ && !is_finished ? own_->poll_every(1s) : nullptr; }

kube::Cache<Pod>* NodePods::ready_cache() const {
  if (own_ && own_->is_ready()) {
    return own_.get();
  }
  return shared_ && shared_->cache().is_ready() ? &shared_->cache() : nullptr;
}

std::vector<const Pod*> NodePods::all() const {
  if (!is_ready()) {
    return {};
  }
  if (ready_cache() != own_.get()) {
    return shared_->on(context_.node_name);
  }
  return own_->pointers();
}

const Pod* NodePods::find(std::string_view key) const {
  const Pod* pod = is_ready() ? ready_cache()->find(key) : nullptr;
  return pod != nullptr && pod->node_name == context_.node_name ? pod : nullptr;
}

void NodePods::update_from_response(JsonView pod) {
  if (is_ready()) {
    ready_cache()->update_from_response(pod);
  }
}

Task<kube::ApiResult<>> NodePods::catch_up(Instant since) {
  assert_that(is_ready(), "pods are checked only once there is a first list");
  const std::shared_ptr<AllPods> shared = shared_;
  // Where many nodes are empty or dead, one list serves all that were cordoned before it.
  if (shared && ready_cache() == &shared->cache() && ++shared->nodes_checked > first_checks) {
    co_await within(context_.services.loop, time_to_spare(), reach(shared->catch_up, since));
    if (shared->catch_up.is_fresh(since) && ready_cache() == &shared->cache()) {
      co_return {};
    }
  }
  co_return co_await ready_cache()->catch_up(on_node(context_.node_name));
}

}  // namespace lifeboat::engine
