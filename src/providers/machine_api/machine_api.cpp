#include "providers/machine_api/machine_api.hpp"

#include "core/base/text.hpp"
#include "kube/paging.hpp"

namespace lifeboat::providers {
namespace {

kube::DiscoveredQuery query_of(const Platform& platform, const Scope& scope, bool is_expected) {
  kube::DiscoveredQuery query = query_for(platform, scope);
  query.pace.is_expected = is_expected;
  return query;
}

}  // namespace

MachineApi::MachineApi(const Services& services, const Platform& platform, bool is_expected)
    : services_(services),
      platform_(platform),
      client_(platform.has_hooks() ? services.machine_client : services.client),
      cache_(client_, services.log, query_of(platform, services.scope, is_expected), platform.decode),
      subscription_(cache_.subscribe([this](const Machine* changed) { on_change(changed); })) {}

void MachineApi::on_change(const Machine* changed) {
  if (changed != nullptr) {
    static const Machine none;
    const std::string key = changed->key();
    const Machine* found = cache_.find(key);
    const Machine& current = found != nullptr && is_ours(*found) ? *found : none;
    indexes_.by_node.set(key, current.node_name);
    indexes_.by_machine.set(key, machine_key(current.provider_id));
    indexes_.by_cluster.set(key, current.cluster_key());
    indexes_.control_planes.set(key, current.is_control_plane ? "/" + current.cluster_key() : "");
  } else if (const auto served = cache_.served(); served != served_) {
    served_ = served;
    indexes_ = {};
    if (served) {
      services_.log.info(fmt::format("Following {}s", platform_.kind), {{"api", served->api_version}});
    }
  }
  const bool was_ambiguous = !ambiguity_.empty();
  if (cache_.is_ready()) {
    check_clusters();
  }
  notify(changed);
  if (changed != nullptr && was_ambiguous == ambiguity_.empty()) {
    notify(nullptr);
  }
}

void MachineApi::check_clusters() {
  const auto clusters = indexes_.by_cluster.values();
  std::string ambiguity;
  if (clusters.size() > 1) {
    ambiguity = fmt::format(
        "there are Machines of several clusters ({}): say which is this one, with --cluster-name and "
        "--cluster-namespace",
        excerpt(join({clusters.begin(), clusters.end()}, ", "), 1024));
  }
  if (!ambiguity.empty() && ambiguity != ambiguity_) {
    services_.log.write(Level::Error, "No Machine is hooked or ended", {{"error", ambiguity}});
  }
  ambiguity_ = std::move(ambiguity);
  const auto& all = cache_.items();
  if (clusters.empty() && !all.empty() && !is_ours(all.begin()->second) && !std::exchange(has_warned_of_scope_, true)) {
    services_.log.warn("No Machine is of the cluster that --cluster-name and --cluster-namespace name");
  }
}

bool MachineApi::is_named_by(const Machine& machine, const Node& node) const {
  return is_ours(machine) && names(machine, node, services_.nodes.find(machine.node_name) != nullptr);
}

std::vector<const Machine*> MachineApi::machines_of(const Node& node) const {
  std::vector<const Machine*> machines;
  if (cache_.items().empty()) {
    return machines;
  }
  std::set<std::string> keys = indexes_.by_node.find(node.name);
  keys.merge(indexes_.by_machine.find(machine_key(node.provider_id)));
  for (const std::string& key : keys) {
    if (const Machine* machine = cache_.find(key); machine != nullptr && is_named_by(*machine, node)) {
      machines.push_back(machine);
    }
  }
  return machines;
}

const Node* MachineApi::node_of(const Machine& machine) const {
  const Node* node = services_.nodes.find(machine.node_name);
  if (const auto others = services_.fleet.nodes_on(machine_key(machine.provider_id));
      node == nullptr && !others.empty()) {
    node = others.front();
  }
  return node != nullptr && is_named_by(machine, *node) ? node : nullptr;
}

std::vector<const Machine*> MachineApi::nodeless() const {
  std::vector<const Machine*> found;
  bool some_are_here = false;
  bool some_are_elsewhere = false;
  for (const auto& [key, machine] : cache_.items()) {
    if (!is_ours(machine)) {
      continue;
    }
    const bool is_here = node_of(machine) != nullptr;
    some_are_here = some_are_here || is_here;
    if (!is_here && (machine.has_failed || machine.node_name.empty())) {
      found.push_back(&machine);
    } else if (!is_here) {
      some_are_elsewhere = some_are_elsewhere || !machine.cluster_name.empty();
    }
  }
  // This may be a management cluster, with the Machines of just one other.
  const bool is_anothers = some_are_elsewhere && !some_are_here && services_.scope.cluster_name.empty();
  return platform_.has_hooks() && ambiguity_.empty() && !is_anothers ? found : std::vector<const Machine*>{};
}

std::string MachineApi::control_plane_problem(const Machine& machine) const {
  for (const std::string& key : indexes_.control_planes.find("/" + machine.cluster_key())) {
    const Machine* other = cache_.find(key);
    if (other != nullptr && other != &machine &&
        (other->is_deleted || other->awaits_remediation || node_of(*other) == nullptr)) {
      return fmt::format("control-plane {} {} is being replaced, or has no Node", platform_.kind, key);
    }
  }
  return "";
}

Ownership MachineApi::claim_of(const Machine& machine) const {
  Ownership claim{.provider = std::string(name()),
                  .machine = fmt::format("{} {}", platform_.kind, machine.key()),
                  .identity = machine.uid,
                  .obstacle = ambiguity_,
                  .is_being_deleted = machine.is_deleted || machine.awaits_remediation,
                  .is_control_plane = machine.is_control_plane,
                  .control_plane_problem = machine.is_control_plane ? control_plane_problem(machine) : "",
                  .default_conditions = platform_.default_conditions()};
  if (machine.is_recreated && ambiguity_.empty()) {
    claim.steps = {StepKind::Replace};
  }
  if (machine.skips_repair) {
    claim.guard =
        Hold{HoldReason::DoNotRepair, claim.machine + " has the annotation cluster.x-k8s.io/skip-remediation"};
  } else if (machine.is_paused) {
    claim.guard = Hold{HoldReason::MachinePaused, claim.machine + " is paused"};
  } else if (machine.is_updating) {
    claim.guard = Hold{HoldReason::PlatformBusy, claim.machine + " is being updated"};
  }
  if (machine.is_paused) {
    claim.obstacle = claim.machine + " is paused";
  }
  return claim;
}

std::vector<Ownership> MachineApi::claims_on(const Node& node) const {
  return collect(machines_of(node), [this](const Machine* machine) { return claim_of(*machine); });
}

Task<kube::ApiResult<>> MachineApi::send(kube::Call call) {
  const bool is_patch = call.method == "PATCH";
  const auto reply = co_await client_.call(std::move(call));
  if (!reply) {
    // A version that is no longer served is a 404 too, but one that names no object.
    const bool is_gone = reply.error().code == 404 && !reply.error().kind.empty();
    co_return is_gone ? kube::ApiResult<>() : std::unexpected(reply.error());
  }
  if (is_patch || JsonView(*reply)["metadata"]["deletionTimestamp"].exists()) {
    cache_.update_from_response(JsonView(*reply));
  }
  co_return {};
}

// By a list, which needs no right that the watch does not.
Task<kube::ApiResult<bool>> MachineApi::refresh(Machine machine) {
  const kube::Query query{.path = kube::path_of(machine.api_version, machine.namespace_name, platform_.resource),
                          .field_selector = "metadata.name=" + machine.name};
  bool is_there = false;
  const auto listed = co_await kube::list_objects(client_, query, [&](JsonView object) {
    is_there = object["metadata"]["uid"].text() == machine.uid;
    cache_.update_from_response(object);
  });
  co_return listed ? kube::ApiResult<bool>(is_there) : std::unexpected(listed.error());
}

Task<StepCheck> MachineApi::confirm(StepRequest request) {
  const auto unconfirmed = [](std::string why) { return Hold{HoldReason::MachineUnconfirmed, std::move(why)}; };
  const auto machines = machines_of(request.node);
  if (machines.size() != 1) {
    co_return {.hold = unconfirmed(fmt::format("the node does not have exactly one {}", platform_.kind))};
  }
  const std::string what = fmt::format("{} {}", platform_.kind, machines.front()->key());
  const auto is_there = co_await refresh(*machines.front());
  if (!is_there) {
    co_return {.hold = unconfirmed(fmt::format("reading {}: {}", what, is_there.error().text())), .is_transient = true};
  }
  co_return {.hold = *is_there ? std::nullopt : std::optional(unconfirmed(what + " is no longer there"))};
}

Task<Result<>> MachineApi::take_step(StepRequest request) {
  if (!traits_of(request.step.kind).terminates) {
    co_return fail("a {} cannot take the step {}", platform_.kind, request.step.name());
  }
  const auto machines = machines_of(request.node);
  if (machines.size() != 1) {
    co_return machines.empty() && cache_.is_ready() ? Result<>()
                                                    : fail("the node does not have exactly one {}", platform_.kind);
  }
  const Machine machine = *machines.front();
  kube::ApiResult<> sent;
  if (json::value patch = request.pods_remain ? platform_.skip_platform_drain(machine, client_.now()) : json::value();
      !patch.is_null()) {
    sent = co_await send(patch_machine(platform_, machine, std::move(patch)));
  }
  if (const Machine* patched = cache_.find(machine.key()); sent && patched != nullptr && patched->uid == machine.uid) {
    if (patched->is_paused) {
      co_return fail("{} {} has been paused", platform_.kind, machine.key());
    }
    if (auto call = terminate_machine(platform_, *patched)) {
      sent = co_await send(std::move(*call));
    }
  }
  co_return sent ? Result<>() : fail("ending {} {}: {}", platform_.kind, machine.key(), sent.error().text());
}

Task<Power> MachineApi::power_of(Node node) {
  const auto machines = machines_of(node);
  if (!cache_.is_ready() || machines.size() > 1) {
    co_return Power::Unknown;
  }
  if (machines.empty()) {
    co_return Power::Gone;
  }
  co_return machines.front()->is_off ? Power::Off : Power::On;
}

void MachineApi::emit_event(const Machine& machine, const KubeEvent& kube_event) const {
  services_.log.write(kube_event.warning ? Level::Warning : Level::Info, kube_event.message,
                      {{"machine", machine.key()}, {"node_name", machine.node_name}});
  (platform_.has_hooks() ? services_.machine_reporter : services_.reporter)
      .record({.api_version = machine.api_version,
               .kind = std::string(platform_.kind),
               .namespace_name = machine.namespace_name,
               .name = machine.name,
               .uid = machine.uid},
              kube_event);
}

}  // namespace lifeboat::providers
