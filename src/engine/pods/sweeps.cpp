#include "engine/pods/sweeps.hpp"

#include "core/pods/room.hpp"
#include "kube/paging.hpp"
#include "runtime/work_queue.hpp"
#include "store/detachment.hpp"
#include "store/eviction.hpp"

namespace lifeboat::engine {

namespace {

constexpr std::string_view giving_back = "give a pod back to its ReplicaSet";
constexpr std::string_view deleting_placeholder = "delete a placeholder";

kube::Query marked_pods(const std::string& node_name) {
  return {.what = "the pods that are being replaced",
          .path = "/api/v1/pods",
          .field_selector = node_name.empty() ? "" : "spec.nodeName=" + node_name,
          .label_selector = std::string(store::replacing_key),
          .poll_interval = 1min,
          .idle_poll_interval = 10min};
}

bool is_being_moved(const Pod& pod, const Node& node) {
  const HeldEviction* held = node.external_drain ? node.external_drain->find_held(pod.uid) : nullptr;
  return node.is_being_drained() || (held != nullptr && !held->is_abandoned());
}

std::optional<Removal> giving_back_of(kube::Client& client, const Pod& pod) {
  const auto send = [&client, pod] { return store::reattach(client, pod, store::Trace::Remove); };
  return pod.deletion || !pod.detachment ? std::nullopt : std::optional(Removal{pod.full_name(), send});
}

std::optional<Removal> deletion_of(kube::Client& client, const std::string& node_name, const store::Placeholder& each) {
  const bool is_wanted =
      !each.is_deleted && !each.node_name.empty() && (node_name.empty() || each.node_name == node_name);
  return is_wanted ? std::optional(removal_by(client, each.full_name(), store::delete_placeholder(each)))
                   : std::nullopt;
}

// Looks at an object whenever it or its node changes, and removes what `find` says is left over.
template <class T>
class Sweep : NonCopyable {
 public:
  using Find = std::function<std::optional<Removal>(const T&, const Node*)>;

  Sweep(const Services& services, Log log, std::string_view what, std::shared_ptr<ByNode<T>> objects, Find find)
      : services_(services), log_(std::move(log)), what_(what), objects_(std::move(objects)), find_(std::move(find)) {
    const auto add = [this](const T* each) { work_.add(each->full_name()); };
    subscriptions_ = {objects_->cache().subscribe_to_items([add](const T& each) { add(&each); }),
                      services.nodes.subscribe_to_items(
                          [this, add](const Node& node) { std::ranges::for_each(objects_->on(node.name), add); })};
    std::ranges::for_each(objects_->cache().items(), [&](const auto& entry) { add(&entry.second); });
  }

 private:
  [[nodiscard]] std::optional<Removal> removal_for(const std::string& key) const {
    const T* object = objects_->cache().find(key);
    return object != nullptr ? find_(*object, services_.nodes.find(object->node_name)) : std::nullopt;
  }

  Task<WorkQueue::Pass> sweep(std::string key) {
    if (!removal_for(key)) {
      co_return std::nullopt;
    }
    // The watch may not have shown yet that another process is draining the node.
    const std::string node_name = objects_->cache().find(key)->node_name;
    auto done = services_.nodes.find(node_name) != nullptr
                    ? kube::ignore_not_found(co_await services_.refresh_node(node_name))
                    : kube::ApiResult<>();
    if (const auto removal = removal_for(key); done && removal && services_.effects.permit(what_, {{"pod", key}})) {
      const auto reply = co_await removal->send();
      if (reply) {
        objects_->cache().update_from_response(JsonView(*reply));
        log_.info("Cleaned up after a drain that is over", {{"pod", key}, {"action", what_}});
      }
      done = kube::ignore_not_found(reply);
    }
    if (done || done.error().code != 409) {
      failures_.note(done);
    }
    co_return done ? WorkQueue::Pass() : fail("{}", done.error().text());
  }

  Services services_;
  Log log_;
  std::string what_;
  FailureLog failures_{services_.loop, log_, what_};
  std::shared_ptr<ByNode<T>> objects_;
  Find find_;
  WorkQueue work_{services_.loop, 8, std::bind_front(&Sweep::sweep, this)};
  std::vector<std::shared_ptr<void>> subscriptions_;
};

}  // namespace

Removal removal_by(kube::Client& client, std::string object, kube::Call call) {
  return {std::move(object), [&client, call = std::move(call)] { return client.call(call); }};
}

Removed remove_all(kube::Client& client, Effects& effects, kube::Query query, std::string what,
                   std::function<std::optional<Removal>(JsonView)> find,
                   std::function<void(const std::string&)> on_removed) {
  constexpr int max_rounds = 5;
  std::vector<std::string> removed;
  for (int round = 1;; ++round) {
    std::vector<Removal> removals;
    CO_RETURN_IF_ERROR(co_await kube::list_objects(client, query, [&](JsonView object) {
      if (auto removal = find(object)) {
        removals.push_back(std::move(*removal));
      }
    }));
    std::optional<kube::ApiError> failure;
    for (const auto& [object, send] : removals) {
      const bool is_real = effects.permit(what, {{"from", object}});
      if (const auto reply = is_real ? co_await send() : json::value()) {
        removed.push_back(object);
        is_real&& on_removed ? on_removed(object) : void();
      } else if (reply.error().code != 404) {
        (failure = reply.error())->message = fmt::format("{}: {}", object, reply.error().message);
      }
    }
    if (!failure || failure->is_refusal() || round == max_rounds) {
      co_return failure ? std::unexpected(*failure) : kube::ApiResult<std::vector<std::string>>(removed);
    }
  }
}

Removed give_pods_back(kube::Client& client, Effects& effects, std::set<std::string> node_names) {
  const auto find = [&](JsonView object) {
    const Pod pod = store::decode_pod(object);
    return node_names.empty() || node_names.contains(pod.node_name) ? giving_back_of(client, pod) : std::nullopt;
  };
  co_return co_await remove_all(client, effects, marked_pods(node_names.size() == 1 ? *node_names.begin() : ""),
                                std::string(giving_back), find);
}

Removed remove_placeholders(kube::Client& client, Effects& effects, std::set<std::string> node_names) {
  const auto find = [&](JsonView object) {
    const store::Placeholder each = store::decode_placeholder(object);
    return node_names.empty() || node_names.contains(each.node_name) ? deletion_of(client, "", each) : std::nullopt;
  };
  co_return co_await remove_all(client, effects, store::all_placeholders(), std::string(deleting_placeholder), find);
}

Task<kube::ApiResult<>> remove_leave_by(kube::Client& client, Effects& effects, std::set<std::string> node_names) {
  const auto find = [&](JsonView object) {
    const Pod pod = store::decode_pod(object);
    return pod.annotations.contains(drain_annotation::leave_by) && node_names.contains(pod.node_name)
               ? std::optional(removal_by(client, pod.full_name(), store::patch_leave_by(pod, std::nullopt)))
               : std::nullopt;
  };
  for (const kube::Query& query : store::pods_on_any_of(node_names)) {
    CO_RETURN_IF_ERROR(co_await remove_all(client, effects, query, "remove the annotation leave-by", find));
  }
  co_return {};
}

std::shared_ptr<void> sweep_detached_pods(const Services& services, const Log& log, const std::string& node_name) {
  kube::Query query = marked_pods(node_name);
  query.start_from_cache = true;
  // Most clusters never have such a pod, and whatever keeps this from reading pods is reported by the first drain.
  auto pods = std::make_shared<ByNode<Pod>>(services.client, log.at_debug_level(), query, store::decode_pod);
  // Kubernetes removes the pods of a Node that is gone. Given back, one of those could cost its replacement its place.
  return std::make_shared<Sweep<Pod>>(
      services, log, giving_back, std::move(pods), [&client = services.client](const Pod& pod, const Node* node) {
        return node == nullptr || is_being_moved(pod, *node) ? std::nullopt : giving_back_of(client, pod);
      });
}

std::shared_ptr<void> sweep_placeholders(const Services& services, const Log& log, const std::string& node_name) {
  const auto find = [&client = services.client, node_name](const store::Placeholder& each, const Node* node) {
    return node != nullptr && may_have_placeholders(*node) ? std::nullopt : deletion_of(client, node_name, each);
  };
  return std::make_shared<Sweep<store::Placeholder>>(services, log, deleting_placeholder,
                                                     services.caches.placeholders(), find);
}

}  // namespace lifeboat::engine
