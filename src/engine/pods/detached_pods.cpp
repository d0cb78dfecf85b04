#include "engine/pods/detached_pods.hpp"

#include <vector>

#include "kube/paging.hpp"
#include "store/detachment.hpp"
#include "store/node_patch.hpp"
#include "store/objects.hpp"

namespace lifeboat::engine {
namespace {

constexpr std::size_t max_at_once = 8;

kube::Query marked_pods(const std::string& node_name) {
  return {.what = "the pods that are being replaced",
          .path = "/api/v1/pods",
          .field_selector = node_name.empty() ? "" : "spec.nodeName=" + node_name,
          .label_selector = std::string(store::replacing_key),
          .start_from_cache = true,
          .poll_interval = 1min,
          .idle_poll_interval = 10min};
}

}  // namespace

DetachedPodWatch::DetachedPodWatch(const Services& services, const Log& log, const std::string& node_name)
    : client_(services.client),
      effects_(services.effects),
      nodes_(services.nodes),
      log_(log),
      failures_(services.loop, log, "give a pod back to its ReplicaSet"),
      // Most clusters never have such a pod, and whatever keeps this from reading pods is reported by the first drain.
      pods_(services.client, log.at_debug_level(), marked_pods(node_name), store::decode_pod),
      work_(services.loop, max_at_once, [this](std::string key) { return give_back(std::move(key)); }),
      pod_subscription_(pods_.subscribe([this](const Pod* changed) {
        if (changed != nullptr) {
          work_.add(changed->full_name());
        }
      })),
      node_subscription_(services.nodes.subscribe([this](const Node* changed) {
        for (const auto& [key, pod] : pods_.items()) {
          if (changed != nullptr && pod.node_name == changed->name) {
            work_.add(key);
          }
        }
      })) {}

const Pod* DetachedPodWatch::find_stray(const std::string& key) const {
  const Pod* pod = pods_.find(key);
  const Node* node = pod != nullptr ? nodes_.find(pod->node_name) : nullptr;
  // Kubernetes removes the pods of a Node that is gone. Given back, one of those could cost its replacement its place.
  return node == nullptr || node->is_being_drained() || pod->deletion || !pod->detachment ? nullptr : pod;
}

Task<WorkQueue::Pass> DetachedPodWatch::give_back(std::string key) {
  if (find_stray(key) == nullptr) {
    co_return std::nullopt;
  }
  // The watch may not have shown yet that another process is draining the node.
  const auto node = co_await client_.call(store::get_node(find_stray(key)->node_name));
  if (!node) {
    co_return fail("{}", node.error().text());
  }
  nodes_.update_from_response(JsonView(*node));
  const Pod* pod = find_stray(key);
  if (pod == nullptr) {
    co_return std::nullopt;
  }
  const Fields fields = {{"pod", key}, {"node_name", pod->node_name}};
  if (!effects_.permit("give a pod back to its ReplicaSet", fields)) {
    co_return std::nullopt;
  }
  const auto reply = co_await store::reattach(client_, *pod, store::Trace::Remove);
  if (reply) {
    pods_.update_from_response(JsonView(*reply));
    failures_.resolve();
    log_.info("Gave a pod back to its ReplicaSet, since the drain is over", fields);
    co_return std::nullopt;
  }
  if (reply.error().code != 404 && reply.error().code != 409) {
    failures_.report(reply.error().text());
  }
  co_return fail("{}", reply.error().text());
}

Task<kube::ApiResult<std::vector<std::string>>> give_pods_back(kube::Client& client, Effects& effects,
                                                               std::string node_name) {
  constexpr int max_rounds = 5;
  const kube::Query query = marked_pods(node_name);
  std::vector<std::string> given;
  kube::ApiResult<> outcome;
  for (int round = 0; round < max_rounds; ++round) {
    std::vector<Pod> pods;
    const auto listed = co_await kube::list_objects(
        client, query.path, query.filter(), false, [&](JsonView object) { pods.push_back(store::decode_pod(object)); });
    if (!listed) {
      co_return std::unexpected(listed.error());
    }
    std::erase_if(pods, [](const Pod& pod) { return pod.deletion || !pod.detachment; });

    outcome = {};
    for (const Pod& pod : pods) {
      kube::ApiResult<json::value> reply;
      if (effects.permit("give a pod back to its ReplicaSet", {{"pod", pod.full_name()}})) {
        reply = co_await store::reattach(client, pod, store::Trace::Remove);
      }
      if (reply) {
        given.push_back(pod.full_name());
      } else if (reply.error().code != 404) {
        outcome = std::unexpected(reply.error());
      }
    }
    if (outcome) {
      co_return given;
    }
  }
  co_return std::unexpected(outcome.error());
}

}  // namespace lifeboat::engine
