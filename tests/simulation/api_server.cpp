#include "api_server.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace lifeboat::simulation {
namespace {

net::Response object_reply(const Object& object, int code = 200) {
  return {.status = code, .body = to_json(object.value())};
}

net::Response conflict() { return status_reply(409, "the object has been modified"); }

Seconds grace_in(JsonView options) { return Seconds{options["gracePeriodSeconds"].integer().value()}; }

bool differs(JsonView expected, JsonView stored) { return expected.exists() && expected.text() != stored.text(); }

}  // namespace

net::Response status_reply(int code, std::string_view message, json::object details) {
  return {.status = code,
          .body = to_json(
              json::object{{"kind", "Status"}, {"code", code}, {"message", message}, {"details", std::move(details)}})};
}

ApiServer::Route ApiServer::Route::of(const Exchange& exchange) {
  const std::string path = exchange.path();
  auto parts = split(path, '/');
  parts.erase(parts.begin(), parts.begin() + std::min<std::ptrdiff_t>(std::ssize(parts), parts.at(0) == "api" ? 2 : 3));
  Route route;
  if (parts.size() > 2 && parts[0] == "namespaces") {
    route.space = parts[1];
    parts.erase(parts.begin(), parts.begin() + 2);
  }
  parts.resize(3);
  route.kind = parts[0];
  route.name = parts[1];
  route.subresource = parts[2];
  route.parameters = parse_parameters(std::string_view(exchange.request.target)
                                          .substr(path.size())
                                          .substr(path.size() < exchange.request.target.size() ? 1 : 0));
  return route;
}

// Each selector that Lifeboat sends here has one term, which may list several values.
bool ApiServer::Route::selects(const Object& object) const {
  if (!object || (!space.empty() && object["metadata"]["namespace"].text() != space)) {
    return false;
  }
  if (const auto field = parameters.find("fieldSelector"); field != parameters.end()) {
    const std::array<std::string, 4> matching = {
        "spec.nodeName=" + object.node_name(), "metadata.name=" + object.name(),
        object.node_name().empty() ? "" : "spec.nodeName!=",
        object["spec"]["unschedulable"].is_true() ? "spec.unschedulable=true" : ""};
    if (std::ranges::count(matching, field->second) == 0) {
      return false;
    }
  }
  const auto label = parameters.find("labelSelector");
  if (label == parameters.end()) {
    return true;
  }
  const std::string key = label->second.substr(0, label->second.find(' '));
  return key == label->second
             ? object.label(key).exists()
             : fmt::format(",{},", label->second.substr(key.size() + 5, label->second.size() - key.size() - 6))
                   .contains(fmt::format(",{},", object.label(key).text()));
}

ApiServer::ApiServer(Timeline& timeline, Store& store, bool serves_machines)
    : timeline_(timeline), store_(store), serves_machines_(serves_machines) {
  store.listeners.emplace_back([this](const Change& change) {
    std::erase_if(watches_, [](const Watch& each) { return !each.exchange->is_awaited; });
    std::ranges::for_each(watches_, [&](const Watch& each) { tell(each, change); });
  });
}

void ApiServer::serve(const std::shared_ptr<Exchange>& exchange) {
  Route route = Route::of(*exchange);
  if (route.parameters.contains("watch")) {
    watch(exchange, std::move(route));
    return;
  }
  if (route.kind == "events" && timeline_.now() < throttles_events_until) {
    exchange->answer({.status = 429, .headers = {{"retry-after", "30"}}, .body = "Too many requests"});
    return;
  }
  if (route.subresource == "eviction" && timeline_.now() < webhook_hangs_until[route.space]) {
    timeline_.after(30s, [exchange] { exchange->answer(status_reply(500, "failed calling webhook")); });
    return;
  }
  store_.client = exchange->client;
  net::Response response = answer(*exchange, route);
  store_.client.clear();
  exchange->answer(std::move(response));
}

void ApiServer::tell(const Watch& watch, const Change& change) {
  if (change.kind != watch.route.kind) {
    return;
  }
  const bool was_in = watch.route.selects(change.before);
  const bool is_in = watch.route.selects(change.after);
  if (is_in) {
    watch.exchange->stream(fmt::format(R"({{"type":"{}","object":{}}})"
                                       "\n",
                                       was_in ? "MODIFIED" : "ADDED", to_json(change.after.value())));
  } else if (was_in) {
    json::value last = change.before.value();
    last.at("metadata").at("resourceVersion") = std::to_string(change.version);
    watch.exchange->stream(to_json(json::object{{"type", "DELETED"}, {"object", last}}) + "\n");
  }
}

void ApiServer::watch(const std::shared_ptr<Exchange>& exchange, Route route) {
  const Seconds length{parse_integer(route.parameters.at("timeoutSeconds")).value()};
  const auto from = static_cast<std::size_t>(parse_integer(route.parameters.at("resourceVersion")).value());
  const Watch& added = watches_.emplace_back(Watch{.exchange = exchange, .route = std::move(route)});
  exchange->stream("");
  for (std::size_t index = from; index < store_.history().size(); ++index) {
    tell(added, store_.history()[index]);
  }
  timeline_.after(length,
                  [this, exchange] { end_watches([&](const Watch& each) { return each.exchange == exchange; }, ""); });
}

void ApiServer::expire_watches() {
  end_watches([](const Watch&) { return true; },
              R"({"type":"ERROR","object":{"kind":"Status","code":410,"message":"too old resource version"}})");
}

void ApiServer::end_watches(const std::function<bool(const Watch&)>& is_chosen, std::string_view last_words) {
  for (const Watch& each : watches_) {
    if (is_chosen(each)) {
      each.exchange->stream(std::string(last_words) + "\n");
      each.exchange->answer({.status = 200});
    }
  }
  std::erase_if(watches_, is_chosen);
}

net::Response ApiServer::discover(const std::string& path) const {
  const std::map<std::string, std::string> served = {
      {"/apis/cluster.x-k8s.io/v1beta1", serves_machines_ ? "machines" : ""},
      {"/apis/lifeboat.sh/v1alpha1", R"(pauses"},{"name":"drainrules)"},
      {"/apis/batch/v1", "jobs"}};
  const auto found = served.find(path);
  if (found == served.end() || found->second.empty()) {
    return {.status = 404, .body = "404 page not found"};
  }
  return {.status = 200, .body = fmt::format(R"({{"resources":[{{"name":"{}"}}]}})", found->second)};
}

net::Response ApiServer::answer(const Exchange& exchange, const Route& route) {
  const std::string& method = exchange.request.method;
  if (route.kind.empty()) {
    return discover(exchange.path());
  }
  if (route.kind == "selfsubjectaccessreviews") {
    return {.status = 201, .body = R"({"status":{"allowed":true}})"};
  }
  if (route.kind == "events") {
    on_event(JsonView(parse_json(exchange.request.body).value()));
  }
  if (route.kind == "events" || route.parameters.contains("dryRun")) {
    return {.status = 201, .body = "{}"};
  }
  if (route.name.empty() && method == "GET") {
    return list(exchange, route);
  }
  json::value body = method == "GET" ? json::value() : parse_json(exchange.request.body).value();
  if (route.name.empty()) {
    body.at("metadata").as_object()["namespace"] = route.space;
    return store_.find(route.kind, JsonView(body)["metadata"]["name"].text())
               ? status_reply(409, "it already exists")
               : object_reply(store_.create(route.kind, body), 201);
  }
  const Object stored = store_.find(route.kind, route.name);
  if (!stored) {
    return status_reply(404, "not found", {{"kind", route.kind}, {"name", route.name}});
  }
  if (method == "POST") {
    return evict(stored, JsonView(body)["deleteOptions"]);
  }
  if (method == "DELETE") {
    return delete_object(route, stored, JsonView(body));
  }
  return method == "GET" ? object_reply(stored) : write(method, route, stored, std::move(body));
}

net::Response ApiServer::list(const Exchange& exchange, const Route& route) const {
  Objects objects = store_.all(route.kind);
  std::int64_t version = store_.version();
  // Such a list comes from the cache that feeds the watches, and is as far behind.
  const bool is_stale = exchange.stale_since && route.parameters.contains("resourceVersion");
  for (; is_stale && version > 1; --version) {
    const Change& change = store_.history()[static_cast<std::size_t>(version - 1)];
    if (change.time <= *exchange.stale_since) {
      break;
    }
    if (change.kind == route.kind && change.before) {
      objects[change.before.name()] = change.before;
    } else if (change.kind == route.kind) {
      objects.erase(change.after.name());
    }
  }
  std::vector<std::string> items;
  for (const auto& [name, object] : objects) {
    if (route.selects(object)) {
      items.push_back(to_json(object.value()));
    }
  }
  return {.status = 200,
          .body = fmt::format(R"({{"kind":"List","metadata":{{"resourceVersion":"{}"}},"items":[{}]}})", version,
                              join(items, ","))};
}

net::Response ApiServer::write(const std::string& method, const Route& route, const Object& stored, json::value body) {
  const JsonView metadata = JsonView(body)["metadata"];
  if (differs(metadata["resourceVersion"], stored["metadata"]["resourceVersion"])) {
    return conflict();
  }
  if (method == "PUT") {
    return object_reply(store_.replace(route.kind, std::move(body)));
  }
  if (differs(metadata["uid"], stored["metadata"]["uid"]) ||
      (stored.is_deleted() && metadata["finalizers"].exists() && stored["metadata"]["finalizers"].items().empty())) {
    return status_reply(422, "it is invalid");
  }
  if (route.kind == "pods") {
    on_pod_request(stored, "patch", 0s);
  }
  body.as_object().erase(route.subresource == "status" ? "spec" : "status");
  return object_reply(store_.patch(route.kind, route.name, body));
}

bool ApiServer::take_room_in_budget(const Object& pod) {
  const Object budget = store_.find("poddisruptionbudgets", pod.label("app").text());
  if (!budget || pod.is_deleted() || pod["status"]["phase"].text() != "Running") {
    return true;
  }
  const auto count = [&](std::string_view key) { return budget["status"][key].integer().value_or(0); };
  const bool costs_nothing = pod.status_of("Ready") != "True" && count("desiredHealthy") > 0 &&
                             count("currentHealthy") >= count("desiredHealthy");
  if (!costs_nothing && count("disruptionsAllowed") > 0) {
    store_.patch("poddisruptionbudgets", budget.name(),
                 nested({"status", "disruptionsAllowed"}, count("disruptionsAllowed") - 1));
  }
  return costs_nothing || count("disruptionsAllowed") > 0;
}

bool ApiServer::evict_for_another_tool(const Object& pod) {
  const bool has_room = take_room_in_budget(pod);
  if (has_room) {
    store_.stop_pod(pod.name(), Seconds{pod["spec"]["terminationGracePeriodSeconds"].integer().value_or(0)});
  }
  return has_room;
}

net::Response ApiServer::evict(const Object& pod, JsonView options) {
  if (differs(options["preconditions"]["uid"], pod["metadata"]["uid"])) {
    return conflict();
  }
  if (!take_room_in_budget(pod)) {
    json::object details;
    details["causes"].emplace_array().emplace_back(json::object{{"reason", "DisruptionBudget"}, {"message", "no"}});
    return status_reply(429, "Cannot evict pod as it would violate the pod's disruption budget.", details);
  }
  on_pod_request(pod, "evict", grace_in(options));
  store_.stop_pod(pod.name(), grace_in(options));
  return status_reply(201, "");
}

net::Response ApiServer::delete_object(const Route& route, const Object& stored, JsonView options) {
  if (differs(options["preconditions"]["uid"], stored["metadata"]["uid"]) ||
      differs(options["preconditions"]["resourceVersion"], stored["metadata"]["resourceVersion"])) {
    return conflict();
  }
  if (route.kind == "pods") {
    on_pod_request(stored, "delete", grace_in(options));
    store_.stop_pod(route.name, grace_in(options));
  } else {
    store_.begin_deleting(route.kind, route.name);
  }
  const Object left = store_.find(route.kind, route.name);
  return object_reply(left ? left : stored);
}

}  // namespace lifeboat::simulation
