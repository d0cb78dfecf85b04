#include "providers/machine_api/machine_api.hpp"

#include <utility>

#include "kube/discovery.hpp"
#include "runtime/backoff.hpp"

namespace lifeboat::providers {
namespace {

// An upgrade of the platform can stop serving the version that is followed.
constexpr Duration discovery_interval = 10min;

}  // namespace

MachineApi::MachineApi(const Services& services, const Platform& platform, bool is_expected)
    : services_(services),
      platform_(platform),
      is_expected_(is_expected),
      discovering_(services.loop, services.log,
                   fmt::format("find the API of {}.{}", platform.resource, platform.group)),
      look_again_(services.loop),
      tasks_(services.loop) {
  tasks_.spawn(discover());
}

Task<> MachineApi::discover() {
  Loop& loop = services_.loop;
  for (Backoff pauses(500ms, 10s);;) {
    const auto version = co_await kube::discover_version(services_.machine_client, platform_.group, platform_.versions,
                                                         platform_.resource);
    if (version) {
      follow(*version);
    }
    if (!version || (!*version && is_expected_)) {
      discovering_.report(version ? "the cluster does not have it" : version.error().text());
      co_await loop.sleep(pauses.next(loop));
      continue;
    }
    discovering_.resolve();
    pauses.reset();
    const Instant looked = loop.now();
    co_await (*version ? loop.sleep(discovery_interval) : look_again_.wait_for(discovery_interval));
    co_await loop.sleep_until(looked + 5s);
  }
}

void MachineApi::follow(const std::optional<std::string>& version) {
  if (version == version_ && (version || is_absent_)) {
    return;
  }
  version_ = version;
  is_absent_ = !version;
  cache_.reset();
  by_node_ = {};
  by_machine_ = {};
  if (version) {
    const std::string api = fmt::format("{}/{}", platform_.group, *version);
    services_.log.info(fmt::format("Following {}s", platform_.kind), {{"api", api}});
    cache_.emplace(services_.machine_client, services_.log,
                   kube::Query{.what = fmt::format("the {}s", platform_.kind),
                               .path = fmt::format("/apis/{}/{}", api, platform_.resource)},
                   platform_.decode);
    subscription_ = cache_->subscribe([this](const Machine* changed) { on_change(changed); });
  }
  listeners_.notify(nullptr);
}

void MachineApi::on_change(const Machine* changed) {
  if (changed != nullptr) {
    const Machine* current = find(changed->key());
    by_node_.set(changed->key(), current != nullptr ? current->node_name : "");
    by_machine_.set(changed->key(), current != nullptr ? machine_key(current->provider_id) : "");
  }
  listeners_.notify(changed);
}

bool MachineApi::is_named_by(const Machine& machine, const Node& node) const {
  return names(machine, node, services_.evacuations.nodes().find(machine.node_name) != nullptr);
}

std::vector<const Machine*> MachineApi::machines_of(const Node& node) const {
  std::set<std::string> keys = by_node_.find(node.name);
  keys.merge(by_machine_.find(machine_key(node.provider_id)));
  std::vector<const Machine*> machines;
  for (const std::string& key : keys) {
    if (const Machine* machine = find(key); machine != nullptr && is_named_by(*machine, node)) {
      machines.push_back(machine);
    }
  }
  return machines;
}

const Node* MachineApi::node_of(const Machine& machine) const {
  const Node* node = services_.evacuations.nodes().find(machine.node_name);
  if (const auto others = services_.evacuations.nodes_on(machine_key(machine.provider_id));
      node == nullptr && !others.empty()) {
    node = others.front();
  }
  return node != nullptr && is_named_by(machine, *node) ? node : nullptr;
}

std::vector<Ownership> MachineApi::claims_on(const Node& node) const {
  std::vector<Ownership> claims;
  for (const Machine* machine : machines_of(node)) {
    Ownership claim{.provider = std::string(name()),
                    .machine = fmt::format("{} {}", platform_.kind, machine->key()),
                    .steps = machine->is_recreated ? std::vector{RepairStep::Replace} : std::vector<RepairStep>{},
                    .default_conditions = platform_.default_conditions()};
    claim.obstacle = machine->is_paused ? claim.machine + " is paused" : "";
    claim.refuses_repair = machine->skips_repair;
    claims.push_back(std::move(claim));
  }
  return claims;
}

Task<kube::ApiResult<>> MachineApi::send(kube::Call call) {
  const bool is_patch = call.method == "PATCH";
  const auto reply = co_await services_.machine_client.call(std::move(call));
  if (!reply) {
    // A version that is no longer served is a 404 too, but one that names no object.
    const bool is_gone = reply.error().code == 404 && !reply.error().kind.empty();
    co_return is_gone ? kube::ApiResult<>() : std::unexpected(reply.error());
  }
  if (cache_ && (is_patch || JsonView(*reply)["metadata"]["deletionTimestamp"].exists())) {
    cache_->absorb(JsonView(*reply));
  }
  co_return {};
}

Task<Result<>> MachineApi::take_step(RepairStep step, Node node, bool pods_remain) {
  if (step != RepairStep::Replace) {
    co_return fail("a {} cannot take the step {}", platform_.kind, name_of(step));
  }
  const auto machines = machines_of(node);
  if (machines.size() != 1) {
    co_return machines.empty() && cache_ && cache_->is_ready()
        ? Result<>()
        : fail("the node does not have exactly one {}", platform_.kind);
  }
  const Machine machine = *machines.front();
  kube::ApiResult<> sent;
  if (json::value patch =
          pods_remain ? platform_.skip_platform_drain(machine, services_.machine_client.now()) : json::value();
      !patch.is_null()) {
    sent = co_await send(patch_machine(platform_, machine, std::move(patch)));
  }
  if (sent && !machine.is_deleted) {
    sent = co_await send(delete_machine(platform_, machine));
  }
  co_return sent ? Result<>() : fail("deleting {} {}: {}", platform_.kind, machine.key(), sent.error().text());
}

Task<Power> MachineApi::power_of(Node node) {
  const auto machines = machines_of(node);
  if (!cache_ || !cache_->is_ready() || machines.size() > 1) {
    co_return Power::Unknown;
  }
  if (machines.empty()) {
    co_return Power::Gone;
  }
  co_return machines.front()->is_off ? Power::Off : Power::On;
}

}  // namespace lifeboat::providers
