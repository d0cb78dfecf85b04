#include "controllers/operator/operator.hpp"

#include <algorithm>
#include <utility>

#include "kube/requests.hpp"

namespace lifeboat::node_agents {
namespace {

constexpr std::string_view agents_path = "/apis/lifeboat.sh/v1alpha1/nodeagents";

std::string version_of(const DaemonSet& set) { return fmt::format("{} {}", set.uid, set.generation); }

std::int64_t count_placed(const NodeAgent& agent, const kube::Cache<Node>& nodes) {
  const auto placement = agent.placement();
  return std::ranges::count_if(nodes.items(), [&](const auto& entry) {
    return std::ranges::any_of(placement, [&](const auto& terms) { return entry.second.labels.match(terms); });
  });
}

}  // namespace

Operator::Operator(const engine::Services& services, Log log, Settings settings, Defaults defaults)
    : client_(services.client),
      nodes_(services.nodes),
      log_(std::move(log)),
      settings_(std::move(settings)),
      defaults_(std::move(defaults)),
      own_effects_(client_, log_, false),
      effects_(settings_.deploys_in_dry_run ? own_effects_ : services.effects),

      agents_(client_, log_, {.what = "the NodeAgents", .path = std::string(agents_path)}, decode_node_agent),
      daemon_sets_(
          client_, log_,
          {.what = "the agents' DaemonSets", .path = daemon_sets_path(), .label_selector = std::string(owner_label)},
          decode_daemon_set),
      statuses_(client_, effects_, log_, "NodeAgent", agents_),
      reconciler_(client_, "the operator", 250ms, std::bind_front(&Operator::sync, this)),
      agent_changes_(agents_.subscribe(reconciler_.waker())),
      daemon_set_changes_(daemon_sets_.subscribe(std::bind_front(&Operator::note_change, this))) {
  if (settings_.deploys_in_dry_run) {
    client_.except_from_read_only(daemon_sets_path());
    client_.except_from_read_only(std::string(agents_path));
  }
}

// There are only ever a few NodeAgents.
Task<Result<>> Operator::sync(RequeueClock& clock) {
  std::set<std::string> names;
  if (agents_.is_ready() && daemon_sets_.state() != kube::CacheState::Loading) {
    std::ranges::for_each(agents_.items(), [&](const auto& each) { names.insert(each.first); });
    std::ranges::for_each(daemon_sets_.items(), [&](const auto& each) { names.insert(each.second.owner); });
  }
  std::erase_if(memories_, [&](const auto& each) { return !names.contains(each.first); });
  bool has_failed = false;
  for (const std::string& name : names) {
    has_failed = !co_await reconcile(name, clock) || has_failed;
  }
  // One NodeAgent that the API server refuses must not slow the others down.
  if (has_failed) {
    clock.requeue_after(5s);
  }
  co_return {};
}

void Operator::note_change(const DaemonSet* changed) {
  const Time now = client_.now();
  std::erase_if(names_free_until_, [&](const auto& entry) { return entry.second <= now; });
  if (changed != nullptr &&
      daemon_sets_.find(fmt::format("{}/{}", defaults_.namespace_name, changed->name)) == nullptr) {
    names_free_until_[changed->name] = now + pause_after_deletion(*changed, std::ssize(nodes_.items()));
  }
  reconciler_.wake();
}

bool Operator::must_leave_name_free(const NodeAgent& agent, RequeueClock& clock) const {
  const auto until = names_free_until_.find(agent.daemon_set_name());
  return until != names_free_until_.end() && daemon_set_of(agent.name) == nullptr &&
         !clock.reached_or_requeue(until->second);
}

std::string Operator::daemon_sets_path() const {
  return kube::path_of("apps/v1", defaults_.namespace_name, "daemonsets");
}

const DaemonSet* Operator::daemon_set_of(const std::string& name) const {
  return daemon_sets_.find(fmt::format("{}/{}", defaults_.namespace_name, NodeAgent{.name = name}.daemon_set_name()));
}

Task<kube::ApiResult<>> Operator::reconcile(std::string name, RequeueClock& clock) {
  const NodeAgent* found = agents_.find(name);
  if (found == nullptr || found->is_deleted) {
    memories_.erase(name);
    // While the NodeAgent is still there, the garbage collector is seeing to its DaemonSet as it was asked to.
    co_return found == nullptr ? co_await remove(name) : kube::ApiResult<>();
  }
  const NodeAgent agent = *found;
  kube::ApiResult<> written;
  if (!must_leave_name_free(agent, clock)) {
    written = co_await (agent.deploys_nothing() ? remove(name) : apply(agent));
  }
  Memory& memory = memories_[name];
  Observation seen = observe(agent, memory);
  seen.failure = written ? "" : written.error().text();
  const json::object status = status_of(agent, seen, clock);
  const JsonView degraded = JsonView(status.at("conditions")).items().back();
  if (memory.said != degraded["reason"].text()) {
    memory.said = degraded["reason"].text();
    log_.write(degraded["status"].text() == "True" ? Level::Warning : Level::Info, degraded["message"].text(),
               {{"node_agent", name}, {"reason", memory.said}});
  }
  statuses_.write(name, kube::patch_status(fmt::format("{}/{}", agents_path, net::url_encode(name)),
                                           JsonView(agent.status), status));
  co_return written;
}

Task<kube::ApiResult<>> Operator::apply(NodeAgent agent) {
  json::value desired = daemon_set_for(agent, settings_, defaults_);
  const JsonView wanted(desired);
  const DaemonSet* live = daemon_set_of(agent.name);
  if (live != nullptr && contains(JsonView(live->metadata), wanted["metadata"]) &&
      (memories_[agent.name].applied == version_of(*live) ||
       (contains(JsonView(live->spec), wanted["spec"]) && !live->has_foreign_fields))) {
    co_return {};
  }
  // With a UID, the apply cannot make one anew that has been deleted a moment ago.
  if (live != nullptr) {
    desired.at("metadata").as_object()["uid"] = live->uid;
  }
  const std::string path =
      fmt::format("{}/{}?fieldManager={}", daemon_sets_path(), net::url_encode(agent.daemon_set_name()), field_manager);
  auto reply = co_await write({.method = "PATCH",
                               .path = path + "&force=true",
                               .body = to_json(desired),
                               .content_type = "application/apply-patch+yaml"},
                              "apply");
  // What someone has added is theirs and survives an apply, or even makes it invalid.
  if (reply ? decode_daemon_set(JsonView(*reply)).has_foreign_fields
            : reply.error().code == 422 && daemon_set_of(agent.name) != nullptr) {
    json::object replacement{{"op", "replace"}, {"path", "/spec/template/spec"}};
    replacement["value"] = wanted["spec"]["template"]["spec"].copy();
    const auto replaced = co_await write({.method = "PATCH",
                                          .path = path,
                                          .body = "[" + to_json(replacement) + "]",
                                          .content_type = "application/json-patch+json"},
                                         "put back");
    if (reply) {
      reply = replaced;
    }
  }
  CO_RETURN_IF_ERROR(reply);
  memories_[agent.name].applied = version_of(decode_daemon_set(JsonView(*reply)));
  daemon_sets_.update_from_response(JsonView(*reply));
  co_return {};
}

Task<kube::ApiResult<>> Operator::remove(std::string name) {
  const DaemonSet* live = daemon_set_of(name);
  if (live == nullptr || !live->is_owned || live->is_deleted) {
    co_return {};
  }
  co_return kube::ignore_not_found(
      co_await write(kube::delete_by_uid(daemon_sets_path() + "/" + net::url_encode(live->name), live->uid), "delete"));
}

Task<kube::ApiResult<json::value>> Operator::write(kube::Call call, std::string_view what) {
  if (!effects_.permit(fmt::format("{} the agents' DaemonSet", what))) {
    co_return json::value();
  }
  co_return co_await client_.call(std::move(call));
}

Observation Operator::observe(const NodeAgent& agent, Memory& memory) {
  Observation seen{.daemon_set = daemon_set_of(agent.name)};
  const DaemonSet* set = seen.daemon_set;
  json::value progress = set != nullptr ? json::array{set->status, version_of(*set)} : json::value();
  if (progress != memory.status) {
    memory.status = std::move(progress);
    memory.unchanged_since = client_.now();
  }
  seen.unchanged_since = memory.unchanged_since;
  if (set == nullptr || set->count("observedGeneration") == 0) {
    seen.nodes_placed = count_placed(agent, nodes_);
  }
  if (set == nullptr || set->is_rolled_out()) {
    memory.pods.reset();
    return seen;
  }
  if (!memory.pods) {
    const kube::Query query{.what = "the agents' pods",
                            .path = kube::path_of("v1", defaults_.namespace_name, "pods"),
                            .label_selector = fmt::format("{}={}", owner_label, agent.name)};
    memory.pods = std::make_unique<kube::Cache<AgentPod>>(client_, log_, query, decode_agent_pod);
    memory.subscription = memory.pods->subscribe(reconciler_.waker());
  }
  seen.pods = memory.pods->pointers();
  return seen;
}

}  // namespace lifeboat::node_agents
