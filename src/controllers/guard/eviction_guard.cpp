#include "controllers/guard/eviction_guard.hpp"

#include "core/guard/drainers.hpp"
#include "store/eviction.hpp"
#include "store/node_patch.hpp"
#include "store/objects.hpp"

namespace lifeboat::guard {
namespace {

// Half of the webhook's timeout.
constexpr Duration longest_review = 1s;

namespace answered {
constexpr std::string_view allowed = "Allowed";
constexpr std::string_view held = "Held";
constexpr std::string_view exempt = "Exempt";
constexpr std::string_view not_a_drain = "NotADrain";
constexpr std::string_view failed_open = "FailedOpen";
}  // namespace answered

}  // namespace

EvictionGuard::EvictionGuard(kube::Client& client, kube::Cache<Node>& nodes, const Log& log, GuardPolicy policy,
                             std::string own_namespace)
    : caches(client, nodes, log, policy),
      drains(client, nodes, log),
      log_(log),
      own_namespace_(std::move(own_namespace)),
      subscriptions_{nodes.subscribe([this](const Node*) { node_changed_.notify(); }),
                     caches.lookup_done.subscribe([this](const ClusterCaches*) { looked_up_.notify(); })} {}

Task<Result<std::string>> EvictionGuard::answer(std::string body) {
  const auto eviction = store::decode_eviction_review(body);
  CO_RETURN_IF_ERROR(eviction);
  const Answer answer = co_await review(*eviction);
  caches.client.metrics().add(metric::guard_reviews, {answer.label});
  co_return store::encode_review_answer(*eviction, answer.refusal);
}

const Pod* EvictionGuard::find_pod(const store::EvictionReview& eviction) const {
  const Pod* pod = caches.pods.find(eviction.namespace_name + "/" + eviction.pod_name);
  const bool is_meant = pod != nullptr && (eviction.pod_uid.empty() || eviction.pod_uid == pod->uid);
  return is_meant && caches.nodes.find(pod->node_name) != nullptr ? pod : nullptr;
}

Task<EvictionGuard::Answer> EvictionGuard::review(const store::EvictionReview& eviction) {
  const std::string unusable = caches.why_unusable();
  if (eviction.is_dry_run && eviction.is_check) {
    co_return Answer{answered::exempt, unusable.empty() ? std::string(store::guard_check_answer)
                                                        : fmt::format("{}{}", store::guard_check_failure, unusable)};
  }
  if (eviction.is_dry_run || eviction.is_own || eviction.namespace_name == "kube-system" ||
      eviction.namespace_name == own_namespace_) {
    co_return Answer{answered::exempt};
  }
  if (!unusable.empty()) {
    co_return Answer{answered::failed_open};
  }
  const Loop& loop = caches.client.loop();
  const Instant limit = loop.now() + longest_review;
  if (const Pod* pod = find_pod(eviction); pod == nullptr || !co_await is_marked(pod->node_name, limit)) {
    co_return Answer{loop.now() < limit ? answered::not_a_drain : answered::failed_open};
  }
  for (; loop.now() < limit; co_await looked_up_.wait_until(limit)) {
    if (auto answer = judge(eviction)) {
      co_return std::move(*answer);
    }
  }
  co_return Answer{answered::failed_open};
}

// A drainer's first eviction can be here before the watch has shown its cordon. Waiting for the watch, and not going by
// the reply, means that every earlier cordon is known too: of two drains that begin together, one sees the other.
Task<bool> EvictionGuard::is_marked(std::string node_name, Instant limit) {
  const auto is_shown = [&] {
    const Node* node = caches.nodes.find(node_name);
    return node != nullptr && drainer_of(*node);
  };
  Loop& loop = caches.client.loop();
  if (!is_shown()) {
    const auto fresh =
        co_await within(loop, longest_review, caches.client.call_as_any_replica(store::get_node(node_name)));
    const bool is_coming = fresh && *fresh && drainer_of(store::decode_node(JsonView(**fresh)));
    while (is_coming && !is_shown() && loop.now() < limit) {
      co_await node_changed_.wait_until(limit);
    }
  }
  co_return is_shown();
}

std::optional<EvictionGuard::Answer> EvictionGuard::judge(const store::EvictionReview& eviction) {
  const Pod* pod = find_pod(eviction);
  if (pod == nullptr || pod->from_daemon_set || pod->mirror) {
    return Answer{answered::not_a_drain};
  }
  const Node& node = *caches.nodes.find(pod->node_name);
  const std::optional<ExternalDrain> drain = drains.current(node);
  RequeueClock clock(caches.client.now());
  const GuardVerdict verdict = caches.judge(*pod, node, drain ? &*drain : nullptr, clock);
  if (verdict.needs_lookup) {
    return std::nullopt;
  }
  // A hold that is not on the Node has no start that the replicas agree on, and so no bound.
  const bool can_be_stored = !drains.is_failing(node.name) && (!drain || drain->held.size() < max_held_evictions ||
                                                               drain->find_held(pod->uid) != nullptr);
  if (verdict.holds() && !can_be_stored) {
    return Answer{answered::failed_open};
  }
  drains.add(node, drain, {.user = eviction.user, .entry = verdict.entry});
  if (!verdict.holds()) {
    caches.note_let_through(*pod);
    return Answer{answered::allowed};
  }
  log_.debug("Holding an eviction", {{"pod", pod->full_name()}, {"why", verdict.entry.why}});
  return Answer{answered::held, fmt::format("Lifeboat holds this eviction, until {} at the latest: {}",
                                            format_whole_seconds(verdict.held_until), verdict.entry.why)};
}

}  // namespace lifeboat::guard
