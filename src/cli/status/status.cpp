#include <algorithm>

#include "cli/context.hpp"
#include "cli/status/status_view.hpp"
#include "core/pods/attempts.hpp"
#include "engine/watches/pause_watch.hpp"
#include "kube/cache.hpp"
#include "kube/paging.hpp"
#include "store/leases.hpp"
#include "store/maintenance.hpp"
#include "store/objects.hpp"
#include "store/pause.hpp"
#include "store/repair_policy.hpp"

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

Overview overview_of(std::vector<const Node*> nodes, std::vector<HeldRepair> repairs, std::vector<Pause> pauses,
                     std::vector<Maintenance> maintenances, const Context& context) {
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
  std::erase_if(nodes, [&](const Node* node) { return summarize(*node, context.client.now()).phase.empty(); });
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

template <class T>
bool is_loading(const std::optional<kube::Cache<T>>& cache) {
  return cache && cache->state() == kube::CacheState::Loading;
}

template <class T>
std::vector<T> items_of(const std::optional<kube::Cache<T>>& cache) {
  std::vector<T> items;
  if (cache) {
    std::ranges::transform(cache->items(), std::back_inserter(items), [](const auto& entry) { return entry.second; });
  }
  return items;
}

// A terminal is redrawn as the clock runs. Anything else gets the whole picture again when more than the time changes.
Outcome follow(Context& context, bool has_policies, bool has_maintenances) {
  kube::Client& client = context.client;
  const bool redraws = context.terminal.is_live() && context.settings.format != app::Format::Json;
  // NOLINTNEXTLINE(misc-const-correctness): its own task writes to it.
  kube::Cache<Node> nodes(client, context.log,
                          {.what = "the Nodes", .path = "/api/v1/nodes", .label_selector = context.settings.selector},
                          store::decode_node);
  std::optional<kube::Cache<RepairPolicy>> policies;
  if (has_policies) {
    policies.emplace(client, context.log,
                     kube::Query{.what = "repair policies", .path = std::string(store::policies_path)},
                     store::decode_policy);
  }
  std::optional<kube::Cache<Maintenance>> maintenances;
  if (has_maintenances) {
    maintenances.emplace(client, context.log,
                         kube::Query{.what = "the Maintenances", .path = std::string(store::maintenances_path)},
                         store::decode_maintenance);
  }
  const auto pauses = std::make_unique<engine::PauseWatch>(client, context.log, true);
  bool has_no_leader = false;
  Instant next_look_at_lease;
  for (json::value shown; !context.terminal.is_broken(); co_await client.loop().sleep(200ms)) {
    if (client.loop().now() >= next_look_at_lease) {
      has_no_leader = co_await lacks_leader(client);
      next_look_at_lease = client.loop().now() + 5s;
    }
    if (!nodes.is_ready() || pauses->is_awaited() || is_loading(policies) || is_loading(maintenances)) {
      continue;
    }
    std::vector<const Node*> all;
    for (const auto& [name, node] : nodes.items()) {
      all.push_back(&node);
    }
    std::vector<HeldRepair> repairs;
    std::ranges::for_each(items_of(policies), [&](const RepairPolicy& each) { add_held_repairs(repairs, each); });
    RequeueClock clock(client.now());
    Overview overview =
        overview_of(std::move(all), std::move(repairs), pauses->standing(clock), items_of(maintenances), context);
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
  if (!nodes) {
    co_return std::unexpected(nodes.error());
  }
  std::vector<HeldRepair> repairs;
  const auto listed =
      co_await kube::list_objects(context.client, std::string(store::policies_path), "", false,
                                  [&](JsonView each) { add_held_repairs(repairs, store::decode_policy(each)); });
  if (!listed && listed.error().code != 404) {  // Without the CRD there is no repair.
    context.log.warn("Cannot tell whether repairs are held back", {{"error", listed.error().text()}});
  }
  std::vector<Maintenance> maintenances;
  const auto planned =
      co_await kube::list_objects(context.client, std::string(store::maintenances_path), "", false,
                                  [&](JsonView each) { maintenances.push_back(store::decode_maintenance(each)); });
  if (!planned && planned.error().code != 404) {
    context.log.warn("Cannot tell whether there is a Maintenance", {{"error", planned.error().text()}});
  }
  if (context.settings.watch) {
    co_return co_await follow(context, listed.has_value(), planned.has_value());
  }
  std::vector<const Node*> all;
  for (const Node& node : *nodes) {
    all.push_back(&node);
  }
  std::vector<Pause> pauses;
  const auto found = co_await kube::list_objects(context.client, std::string(store::pauses_path), "", false,
                                                 [&](JsonView each) { pauses.push_back(store::decode_pause(each)); });
  if (!found && found.error().code != 404) {
    context.log.warn("Cannot tell whether anything is paused", {{"error", found.error().text()}});
  }
  Overview overview =
      overview_of(std::move(all), std::move(repairs), std::move(pauses), std::move(maintenances), context);
  overview.lacks_controller = needs_leader(overview) && co_await lacks_leader(context.client);
  print(context, overview);
  co_return ExitCode::Success;
}

}  // namespace lifeboat::cli
