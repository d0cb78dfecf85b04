#include <algorithm>

#include "cli/context.hpp"
#include "cli/status/status_view.hpp"
#include "core/pods/attempts.hpp"
#include "engine/watches/pause_watch.hpp"
#include "kube/cache.hpp"
#include "kube/paging.hpp"
#include "store/custom_resources.hpp"
#include "store/leases.hpp"
#include "store/objects.hpp"

namespace lifeboat::cli {
namespace {

void add_held_repairs(std::vector<HeldRepair>& held, const RepairPolicy& policy) {
  const json::value status = parse_json(policy.status).value_or(nullptr);
  for (const JsonView node : JsonView(status)["unhealthyNodes"].items()) {
    if (node["reason"].exists()) {
      held.push_back({.node = node["name"].text(),
                      .policy = policy.name,
                      .condition = node["condition"].text(),
                      .reason = node["reason"].text(),
                      .message = node["message"].text()});
    }
  }
}

Overview overview_of(std::vector<const Node*> nodes, const std::vector<RepairPolicy>& policies,
                     std::vector<Pause> pauses, std::vector<Maintenance> maintenances, const Context& context) {
  std::vector<HeldRepair> repairs;
  std::ranges::for_each(policies, [&](const RepairPolicy& each) { add_held_repairs(repairs, each); });
  const std::vector<std::string>& named = context.settings.nodes;
  std::erase_if(nodes, [&](const Node* node) { return !named.empty() && std::ranges::count(named, node->name) == 0; });
  // A Machine that has no Node goes by its "namespace/name".
  const bool is_of_all = named.empty() && context.settings.selector.empty();
  std::erase_if(repairs, [&](const HeldRepair& each) {
    return each.node.contains('/') ? !is_of_all : std::ranges::count(nodes, each.node, &Node::name) == 0;
  });
  std::erase_if(maintenances, [&](const Maintenance& each) {
    return each.is_complete ||
           (!is_of_all && std::ranges::none_of(nodes, [&](const Node* node) { return each.selects(*node); }));
  });
  std::erase_if(pauses, [&](const Pause& each) { return !each.stands(context.client.now()); });
  std::erase_if(nodes, [&](const Node* node) {
    return !node->external_drain && summarize(*node, context.client.now()).phase.empty();
  });
  return {.nodes = std::move(nodes),
          .repairs = std::move(repairs),
          .pauses = std::move(pauses),
          .maintenances = std::move(maintenances)};
}

// A controller without an election has no Lease to be found by, which shows in the nodes that it has.
bool needs_leader(const Overview& overview) {
  const bool needs_one = !overview.maintenances.empty() || !overview.repairs.empty() ||
                         std::ranges::any_of(overview.nodes, [](const Node* node) {
                           return !node->operations.empty() ||
                                  (node->batch_notice() != nullptr && !node->is_being_drained()) ||
                                  (node->claim() != nullptr && node->claim()->evacuator.holds_lease);
                         });
  const bool has_one_without_lease = std::ranges::any_of(overview.nodes, [](const Node* node) {
    return node->claim() != nullptr && node->claim()->evacuator.role == Role::Controller &&
           !node->claim()->evacuator.holds_lease;
  });
  return needs_one && !has_one_without_lease;
}

Task<bool> lacks_leader(kube::Client& client) {
  const auto leader = co_await store::find_leader(client);
  co_return leader && !*leader;
}

void print(Context& context, const Overview& overview) {
  if (context.settings.format == app::Format::Json) {
    context.terminal.print_json(status_json(overview, context.client.now()));
  } else {
    context.terminal.print(status_lines(overview, context.settings.format, context.client.now()));
  }
}

// The resources that `status` shows beside the Nodes. Each is empty where its CRD is missing.
template <class T>
Task<std::vector<T>> list_if_served(Context& context, std::string_view path, T (*decode)(JsonView),
                                    std::string_view question) {
  auto listed = co_await kube::list_all(context.client, {.path = std::string(path)}, decode);
  if (!kube::ignore_not_found(listed)) {
    context.log.warn(fmt::format("Cannot tell whether {}", question), {{"error", listed.error().text()}});
  }
  co_return std::move(listed).value_or(std::vector<T>{});
}

template <class T>
std::vector<T> items_of(const kube::DiscoveredCache<T>& cache) {
  return collect(cache.items(), [](const auto& each) { return each.second; });
}

// A terminal is redrawn as the clock runs. Anything else gets the whole picture again when more than the time changes.
Outcome follow(Context& context) {
  kube::Client& client = context.client;
  const bool redraws = context.terminal.is_live() && context.settings.format != app::Format::Json;
  // NOLINTBEGIN(misc-const-correctness): their own tasks write to them.
  kube::Cache<Node> nodes(client, context.log,
                          {.what = "the Nodes", .path = "/api/v1/nodes", .label_selector = context.settings.selector},
                          store::decode_node);
  const Log quiet = context.log.at_debug_level();
  kube::DiscoveredCache policies(client, quiet, {.resource = store::own_resource("repairpolicies")},
                                 store::decode_policy);
  kube::DiscoveredCache maintenances(client, quiet, {.resource = store::own_resource("maintenances")},
                                     store::decode_maintenance);
  engine::PauseWatch pauses(client, context.log, true);
  // NOLINTEND(misc-const-correctness)
  bool has_no_leader = false;
  Instant next_look_at_lease;
  for (json::value shown; !context.terminal.is_broken(); co_await client.loop().sleep(200ms)) {
    if (client.loop().now() >= next_look_at_lease) {
      has_no_leader = co_await lacks_leader(client);
      next_look_at_lease = client.loop().now() + 5s;
    }
    if (!nodes.is_ready() || pauses.is_awaited() || policies.is_awaited() || maintenances.is_awaited()) {
      continue;
    }
    RequeueClock clock(client.now());
    Overview overview =
        overview_of(nodes.pointers(), items_of(policies), pauses.standing(clock), items_of(maintenances), context);
    overview.lacks_controller = has_no_leader && needs_leader(overview);
    if (redraws) {
      context.terminal.show(status_lines(overview, context.settings.format, client.now()));
    } else if (json::value state = status_json(overview, client.now()); state != shown) {
      context.terminal.print(shown.is_null() || context.settings.format == app::Format::Json ? Lines{} : Lines{Line{}});
      print(context, overview);
      shown = std::move(state);
    }
  }
  co_return ExitCode::Success;
}

}  // namespace

Outcome status(Context& context) {
  const auto nodes = co_await chosen_nodes(context);
  CO_RETURN_IF_ERROR(nodes);
  const auto policies =
      co_await list_if_served(context, store::policies_path, store::decode_policy, "repairs are held back");
  const auto maintenances =
      co_await list_if_served(context, store::maintenances_path, store::decode_maintenance, "there is a Maintenance");
  if (context.settings.watch) {
    co_return co_await follow(context);
  }
  const auto pauses = co_await list_if_served(context, store::pauses_path, store::decode_pause, "anything is paused");
  Overview overview =
      overview_of(collect(*nodes, [](const Node& each) { return &each; }), policies, pauses, maintenances, context);
  overview.lacks_controller = needs_leader(overview) && co_await lacks_leader(context.client);
  print(context, overview);
  co_return ExitCode::Success;
}

}  // namespace lifeboat::cli
