#include "engine/pods/placeholders.hpp"

#include "engine/watches/preemption_check.hpp"
#include "kube/paging.hpp"
#include "net/url.hpp"
#include "store/needs.hpp"

namespace lifeboat::engine {
namespace {

// A replacement preempts a placeholder. Until it is there, the placeholder keeps other placeholders out of its room.
constexpr Duration time_for_replacement = 5s;
// The watch should show a placeholder that has been made. If it does not, that is made again.
constexpr Duration time_to_show = 5s;
// A pod that is still here this long after its placeholder has made way, as when a budget refuses, gets another.
constexpr Duration life_of_release = 30s;

}  // namespace

Placeholders::Placeholders(NodeContext& context)
    : context_(context),
      placeholders_(context.services.caches.placeholders()),
      work_(context.services.loop, 8, [this](std::string pod_uid) { return reconcile(std::move(pod_uid)); }),
      subscription_(placeholders_->subscribe(context.node_name, [this](const store::Placeholder* changed) {
        // One that has gone may have been preempted by the replacement of a pod that still seems to need it.
        if (changed != nullptr && find(changed->pod_uid) != nullptr) {
          work_.add(changed->pod_uid);
        }
        context_.wake();
      })) {
  for (const store::Placeholder* each : placeholders_->on(context.node_name)) {
    work_.add(each->pod_uid);
  }
}

const store::Placeholder* Placeholders::find(const std::string& pod_uid) const {
  const auto all = placeholders_->on(context_.node_name);
  const auto found = std::ranges::find(all, pod_uid, &store::Placeholder::pod_uid);
  return found == all.end() ? nullptr : *found;
}

bool Placeholders::may_create() const {
  const Node* node = context_.services.nodes.find(context_.node_name);
  return node != nullptr && may_have_placeholders(*node);
}

bool Placeholders::holds_no_room(const store::Placeholder& placeholder) const {
  const Node* host = context_.services.nodes.find(placeholder.bound_to);
  return placeholder.has_ended || (host != nullptr && host->is_being_drained());
}

void Placeholders::describe(PodSnapshot& workload) const {
  for (const auto& [uid, wanted] : wanted_) {
    if (wanted.outcome) {
      workload.rooms[uid] = *wanted.outcome;
    }
  }
  for (const store::Placeholder* each : placeholders_->on(context_.node_name)) {
    if (each->is_deleted || holds_no_room(*each)) {
      continue;
    }
    if (!each->bound_to.empty() || (preemption_ && preemption_->has_room_for(each->pod_uid))) {
      workload.rooms[each->pod_uid] = {.state = Room::State::Made};
    } else {
      workload.rooms[each->pod_uid] = {.state = each->why_unplaced.empty() ? Room::State::Asked : Room::State::Lacking,
                                       .why = each->why_unplaced};
    }
    workload.rooms[each->pod_uid].may_repel = each->has_anti_affinity;
  }
  for (const auto& [uid, release] : releases_) {
    workload.rooms[uid] = {.state = Room::State::Made, .may_repel = !release.is_answered};
  }
}

void Placeholders::carry_out(const Plan& plan, const std::vector<const Pod*>* present) {
  is_ours_ = false;
  if (!plan.makes_room_ahead) {
    pods_ahead_.reset();
    if (present != nullptr && plan.is_ours()) {
      want(plan.pods.needing_room, *present);
      release(plan.pods.releasing_room);
      const bool lacks_room = std::ranges::any_of(placeholders_->on(context_.node_name), [this](const auto* each) {
        return each->bound_to.empty() && !each->why_unplaced.empty() && wanted_.contains(each->pod_uid);
      });
      if (lacks_room != (preemption_ != nullptr)) {
        preemption_ = lacks_room ? context_.services.caches.preemption_check() : nullptr;
        preemption_subscription_ =
            preemption_ ? preemption_->subscribe([this](const std::string*) { context_.wake(); }) : nullptr;
        context_.wake();
      }
    }
    return;
  }
  if (!pods_ahead_) {
    pods_ahead_.emplace(context_);
  }
  if (pods_ahead_->is_ready()) {
    std::vector<const Pod*> needing = pods_ahead_->all();
    std::erase_if(needing, [&](const Pod* pod) { return !needs_room(*pod, handling_of(*pod, plan.window.rules)); });
    want(needing, {});
  }
}

void Placeholders::want(const std::vector<const Pod*>& needing, const std::vector<const Pod*>& present) {
  is_ours_ = true;
  std::map<std::string, WantedPlaceholder> all_wanted;
  for (const Pod* pod : may_create() ? needing : std::vector<const Pod*>{}) {
    if (auto known = wanted_.extract(pod->uid)) {
      all_wanted.insert(std::move(known));
    } else {
      all_wanted.try_emplace(pod->uid, pod->namespace_name, pod->name, pod->claims);
      work_.add(pod->uid);
    }
  }
  wanted_ = std::move(all_wanted);
  stopping_.clear();
  for (const Pod* pod : present) {
    if (pod->deletion) {
      stopping_.insert(pod->uid);
    }
  }
}

void Placeholders::release(const std::set<std::string>& pod_uids) {
  for (const std::string& uid : pod_uids) {
    if (releases_.try_emplace(uid, context_.services.loop.now()).second) {
      work_.add(uid);
    }
  }
}

Task<WorkQueue::Pass> Placeholders::follow_release(std::string pod_uid) {
  if (context_.services.loop.now() >= releases_.at(pod_uid).began + life_of_release) {
    releases_.erase(pod_uid);
    context_.wake();
    co_return 0s;
  }
  if (const store::Placeholder* each = find(pod_uid); each != nullptr && !each->is_deleted) {
    co_await remove(*each);
  }
  releases_.at(pod_uid).is_answered = true;
  context_.wake();
  co_return time_to_show;
}

Task<WorkQueue::Pass> Placeholders::reconcile(std::string pod_uid) {
  if (releases_.contains(pod_uid)) {
    co_return co_await follow_release(std::move(pod_uid));
  }
  const store::Placeholder* existing = find(pod_uid);
  const auto wanted = wanted_.find(pod_uid);
  if (!is_ours_ && (existing != nullptr || wanted != wanted_.end())) {
    co_return 1s;
  }
  if (wanted != wanted_.end() || stopping_.contains(pod_uid) || existing == nullptr) {
    gives_way_at_.erase(pod_uid);
  }
  if (existing == nullptr) {
    if (wanted == wanted_.end()) {
      co_return std::nullopt;
    }
    const bool is_needless = wanted->second.outcome && wanted->second.outcome->state == Room::State::Needless;
    const auto made = is_needless ? kube::ApiResult<>() : co_await create(pod_uid);
    if (!made) {
      failures_.report(made.error().text());
    }
    co_return made || made.error().is_refusal() ? WorkQueue::Pass(time_to_show) : fail("{}", made.error().text());
  }
  const Instant now = context_.services.loop.now();
  const bool is_kept = wanted != wanted_.end() || stopping_.contains(pod_uid) ||
                       now < gives_way_at_.try_emplace(pod_uid, now + time_for_replacement).first->second;
  if (existing->is_deleted || (is_kept && !holds_no_room(*existing))) {
    co_return 1s;
  }
  // One that a kubelet has turned away, or whose node is now leaving too, is made anew, and not at once.
  co_await remove(*existing);
  co_return time_to_show;
}

Task<> Placeholders::remove(store::Placeholder placeholder) {
  const auto reply = co_await context_.services.client.call(store::delete_placeholder(placeholder));
  if (!reply && reply.error().code != 404 && reply.error().code != 409) {
    failures_.report(reply.error().text());
  }
}

Task<kube::ApiResult<std::vector<VolumeNeeds>>> Placeholders::read_volumes(WantedPlaceholder wanted) {
  kube::Client& client = context_.services.client;
  std::vector<VolumeNeeds> volumes;
  for (const std::string& name : wanted.claims) {
    auto reply =
        co_await client.call({.path = kube::path_of("v1", wanted.namespace_name, "persistentvolumeclaims", name)});
    const std::string volume = reply ? JsonView(*reply)["spec"]["volumeName"].text() : "";
    if (!volume.empty()) {
      reply = co_await client.call({.path = "/api/v1/persistentvolumes/" + net::url_encode(volume)});
    }
    CO_RETURN_IF_ERROR(kube::ignore_not_found(reply));
    if (reply && !volume.empty()) {
      volumes.push_back(store::decode_volume(JsonView(*reply)));
    }
  }
  co_return volumes;
}

Task<kube::ApiResult<>> Placeholders::create(std::string pod_uid) {
  const Services& services = context_.services;
  const WantedPlaceholder wanted = wanted_.at(pod_uid);
  const auto conclude = [&](std::optional<Room> outcome) {
    if (const auto current = wanted_.find(pod_uid); current != wanted_.end()) {
      current->second.outcome = std::move(outcome);
      context_.wake();
    }
  };
  const auto give_up = [&](const kube::ApiError& error) {
    if (error.is_refusal() || error.code == 404) {
      conclude(Room{.state = Room::State::Refused, .why = excerpt(error.text())});
    }
    return std::unexpected(error);
  };
  const auto volumes = co_await read_volumes(wanted);
  if (!volumes) {
    co_return give_up(volumes.error());
  }
  json::value pod;
  const auto listed = co_await kube::list_objects(
      services.client,
      {.path = kube::path_of("v1", wanted.namespace_name, "pods"), .field_selector = "metadata.name=" + wanted.name},
      [&](JsonView object) { pod = object.copy(); });
  if (!listed) {
    co_return give_up(listed.error());
  }
  const JsonView metadata = JsonView(pod)["metadata"];
  if (metadata["uid"].text() != pod_uid || metadata["deletionTimestamp"].exists() || !may_create()) {
    co_return {};
  }
  const std::string& own = services.policy.own_pod_namespace;
  const auto call =
      store::create_placeholder({.pod = JsonView(pod),
                                 .volumes = *volumes,
                                 .namespace_name = own.empty() ? services.client.default_namespace() : own,
                                 .image = services.policy.placeholder_image},
                                *services.nodes.find(context_.node_name));
  if (!call) {
    conclude(Room{.state = Room::State::Needless});
    co_return {};
  }
  const auto reply = co_await services.client.call(*call);
  if (!reply && reply.error().code != 409) {
    co_return give_up(reply.error());
  }
  failures_.resolve();
  conclude(std::nullopt);
  co_return {};
}

}  // namespace lifeboat::engine
