#include "controllers/deletions/fenced_pods.hpp"

#include "kube/paging.hpp"
#include "store/eviction.hpp"
#include "store/objects.hpp"

namespace lifeboat::deletions {
namespace {

// Pods that tolerate the taint may never go, and Kubernetes sees to any that go later.
constexpr Duration time_to_follow_fence = 1min;

// Kubernetes answers the taint by deleting each pod by name alone, which would hit a StatefulSet's next pod.
constexpr Duration time_for_taint_eviction = 2s;

bool is_out_of_service(const Node* node) {
  return node != nullptr && node->is_fenced() && node->readiness != Readiness::Ready &&
         node->has_taint(out_of_service_taint_key);
}

}  // namespace

FencedPods::FencedPods(const providers::Services& services)
    : services_(services), subscription_(services.fleet.subscribe_to_items([this](const Node& changed) {
        if (is_out_of_service(&changed)) {
          queue_.add(changed.name);
        }
      })) {}

Task<WorkQueue::Pass> FencedPods::reconcile(std::string node_name) {
  if (!is_out_of_service(services_.nodes.find(node_name))) {
    co_return std::nullopt;
  }
  const Duration age = services_.client.now() - services_.nodes.find(node_name)->find_active(NoticeKind::Fenced)->seen;
  if (age < time_for_taint_eviction) {
    co_return time_for_taint_eviction - std::max(age, 0ms);
  }
  const auto pods = co_await kube::list_all(services_.client, store::pods_on(node_name), store::decode_pod);
  // After the list, so that none of those pods can have been started on a new boot.
  const auto refreshed = co_await services_.refresh_node(node_name);
  const Node* node = services_.nodes.find(node_name);
  if (!is_out_of_service(node)) {
    co_return std::nullopt;
  }
  if (!pods || !refreshed) {
    co_return fail("{}", (pods ? refreshed.error() : pods.error()).text());
  }

  bool has_more = false;
  for (const Pod& pod : *pods) {
    has_more = has_more || (!pod.deletion && !pod.from_daemon_set && !pod.mirror);
    if (!pod.deletion || pod.deletion->grace == 0s ||
        !services_.effects.permit("remove a pod of a fenced node", {{"pod", pod.full_name()}})) {
      continue;
    }
    const auto removed =
        kube::ignore_not_found(co_await services_.client.call(store::removal_of(pod, Method::Delete, 0s)));
    if (!removed && removed.error().code != 409) {
      failures_.report(removed.error().text());
    }
  }
  co_return has_more&& age < time_to_follow_fence ? std::optional<Duration>(500ms) : std::nullopt;
}

}  // namespace lifeboat::deletions
