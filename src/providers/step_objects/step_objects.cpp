#include "providers/step_objects/step_objects.hpp"

#include <algorithm>

#include "net/url.hpp"
#include "providers/machine_api/platform.hpp"

namespace lifeboat::providers {
namespace {

constexpr Duration longest_wait_for_list = 20s;

kube::Call deletion(std::string path, const std::string& uid) {
  // By default, a Job's pods would stay.
  return kube::delete_by_uid(std::move(path), uid, nested({"propagationPolicy"}, "Background"));
}

kube::Call call_for(StepObjectAction move, const std::string& collection_path, const StepObject& step_object,
                    Time now) {
  std::string path = collection_path + "/" + net::url_encode(step_object.name);
  if (move == StepObjectAction::Delete) {
    return deletion(std::move(path), step_object.uid);
  }
  json::value patch = annotation_patch(timed_out_key, json::string(format_whole_seconds(now)));
  patch.at("metadata").as_object()["uid"] = step_object.uid;
  return kube::merge_patch(std::move(path), patch);
}

}  // namespace

StepObjects::Collection::Collection(const Services& services, const Place& where, StepObject (*decode)(JsonView))
    : place(where),
      cache(services.client, services.log,
            {.what = where.resource.text(),
             .resource = where.resource,
             .namespace_name = where.namespace_name,
             .label_selector = std::string(attempt_label)},
            decode) {}

StepObjects::StepObjects(const Services& services, StepObject (*decode)(JsonView))
    : services_(services), decode_(decode), node_changes_(services.fleet.subscribe([this](const Node* changed) {
        for (const auto& [key, collection] : collections_) {
          if (changed != nullptr && std::ranges::any_of(collection.cache.items(), [&](const auto& each) {
                return each.second.node_name == changed->name;
              })) {
            queue_.add(key);
          }
        }
      })) {}

StepCheck missing(std::string what) { return {.hold = Hold{HoldReason::MissingPrerequisite, std::move(what)}}; }

StepCheck unread(const std::string& what, const kube::ApiError& error) {
  StepCheck check =
      missing(error.code == 404 ? "there is no " + what : fmt::format("reading {}: {}", what, error.text()));
  check.is_transient = error.code != 404 && !error.is_refusal();
  check.is_forbidden = error.code == 403;
  return check;
}

StepObjects::Collection& StepObjects::collection_for(const Step& step) {
  const Place place = place_of(step);
  const std::string key =
      fmt::format("{} {} {}", place.resource.text(), place.resource.versions.front(), place.namespace_name);
  const auto [entry, is_new] = collections_.try_emplace(key, services_, place, decode_);
  if (is_new) {
    on_follow();
    entry->second.subscription = entry->second.cache.subscribe([this, key](const StepObject* changed) {
      queue_.add(key);
      notify(changed);
    });
  }
  return entry->second;
}

bool StepObjects::is_awaited() const {
  return std::ranges::any_of(collections_, [](const auto& each) { return each.second.cache.is_awaited(); });
}

std::optional<StepObjectState> StepObjects::state_of(const Node& node) const {
  const std::string attempt = attempt_of(node);
  for (const auto& [key, collection] : collections_) {
    for (const auto& [name, step_object] : collection.cache.items()) {
      if (!attempt.empty() && step_object.attempt == attempt) {
        return refine(step_object);
      }
    }
  }
  return std::nullopt;
}

Task<StepCheck> StepObjects::confirm(StepRequest request) {
  Draft object = co_await draft(request);
  if (!object) {
    co_return object.error();
  }
  Collection& collection = collection_for(request.step);
  collection.cache.rediscover();
  Loop& loop = services_.loop;
  for (const Instant limit = loop.now() + longest_wait_for_list; collection.cache.is_awaited() && loop.now() < limit;) {
    co_await loop.sleep(50ms);
  }
  if (!collection.cache.is_ready()) {
    const std::string read_error = collection.cache.read_error();
    StepCheck check =
        missing(read_error.empty() ? "the cluster does not have " + collection.place.resource.text() : read_error);
    check.is_transient = !collection.cache.has_synced();
    co_return check;
  }
  if (request.is_check_only || !services_.effects.permit("review its rights for a step")) {
    co_return {};
  }
  const StepCheck rights = co_await check_rights(collection);
  co_return rights.hold ? rights : co_await try_out(std::move(*object));
}

// A node is not to be drained for a step that would then be refused, or could not be called off.
Task<StepCheck> StepObjects::check_rights(Collection& collection) {
  constexpr Duration life_of_review = 30s;
  while (collection.is_reviewing_rights) {
    co_await rights_reviewed_.wait();
  }
  if (services_.loop.now() < collection.has_rights_until) {
    co_return {};
  }
  collection.is_reviewing_rights = true;
  const OnExit let_others_on([&] {
    collection.is_reviewing_rights = false;
    rights_reviewed_.notify();
  });
  const Place& place = collection.place;
  const std::string plural = collection.cache.served().value_or(kube::Served{}).plural;
  for (const std::string_view verb : {"create", "delete"}) {
    json::object review;
    review["spec"].emplace_object()["resourceAttributes"] = json::object{
        {"group", place.resource.group}, {"resource", plural}, {"namespace", place.namespace_name}, {"verb", verb}};
    const auto reply = co_await services_.client.call(
        kube::idempotent_post("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", review));
    if (!reply) {
      co_return unread("review of Lifeboat's rights", reply.error());
    }
    if (!JsonView(*reply)["status"]["allowed"].is_true()) {
      co_return missing(fmt::format("Lifeboat may not {} {}.{} in namespace {}", verb, plural, place.resource.group,
                                    place.namespace_name));
    }
  }
  collection.has_rights_until = services_.loop.now() + life_of_review;
  co_return {};
}

Task<Result<>> StepObjects::take_step(StepRequest request) {
  const Draft object = co_await draft(request);
  const Collection& collection = collection_for(request.step);
  const auto served = collection.cache.served();
  if (!object || !served) {
    co_return fail(
        "{}", object ? "the cluster does not have " + collection.place.resource.text() : object.error().hold->message);
  }
  // The template has been read meanwhile, and the repair may have been called off.
  if (const Node* node = services_.nodes.find(request.node.name);
      node == nullptr || attempt_of(*node) != attempt_of(request.node)) {
    co_return fail("the step has been called off");
  }
  const std::string path = served->path(collection.place.namespace_name);
  const std::string name = JsonView(*object)["metadata"]["name"].text();
  const auto reply = co_await services_.client.call({.method = "POST", .path = path, .body = to_json(*object)});
  if (!reply && reply.error().code == 409) {
    co_return co_await resolve_conflict(path + "/" + net::url_encode(name), attempt_of(request.node));
  }
  co_return reply ? Result<>() : fail("making {} {}: {}", served->plural, name, reply.error().text());
}

Task<Result<>> StepObjects::resolve_conflict(std::string path, std::string attempt) {
  const auto reply = co_await services_.client.call({.path = path});
  CO_RETURN_IF_ERROR_WHILE("reading what is in the way", reply);
  const StepObject found = decode_(JsonView(*reply));
  if (found.attempt == attempt) {
    co_return {};
  }
  if (found.holder != services_.self.name) {
    co_return fail("{} is there already, and is someone else's", found.state.what);
  }
  const auto deleted = co_await services_.client.call(deletion(path, found.uid));
  co_return fail("{}, of an earlier step, {}", found.state.what,
                 deleted ? "has to go first" : "cannot be deleted: " + deleted.error().text());
}

Task<WorkQueue::Pass> StepObjects::clean_up(std::string collection_key) {
  Collection& collection = collections_.at(collection_key);
  const auto served = collection.cache.served();
  if (!served || collection.cache.items().empty()) {
    co_return std::nullopt;
  }
  // The last leader's step may be one that our watch of Nodes has yet to show.
  co_await services_.fleet.catch_up().reach();
  RequeueClock clock(services_.client.now());
  std::vector<kube::Call> calls;
  for (const auto& [key, step_object] : collection.cache.items()) {
    const Node* node = services_.nodes.find(step_object.node_name);
    const StepObjectAction move = next_step_object_action(step_object, node, clock);
    // Whoever adopts an operation adopts its objects too.
    const bool is_ours =
        step_object.holder == services_.self.name ||
        (node != nullptr && std::ranges::count(node->operations, services_.self, &Operation::controller) > 0);
    if (move != StepObjectAction::Keep && is_ours && services_.effects.permit("take back " + step_object.state.what)) {
      calls.push_back(call_for(move, served->path(collection.place.namespace_name), step_object, clock.now()));
    }
  }
  WorkQueue::Pass pass = clock.next() ? std::optional(*clock.next() - clock.now()) : std::nullopt;
  for (const kube::Call& call : calls) {
    const auto reply = co_await services_.client.call(call);
    if (reply && call.method == "PATCH") {
      collection.cache.update_from_response(JsonView(*reply));
    } else if (!reply && reply.error().code != 404) {
      failures_.report(reply.error().text());
      pass = fail("{}", reply.error().text());
    }
  }
  if (pass) {
    failures_.resolve();
  }
  co_return pass;
}

}  // namespace lifeboat::providers
