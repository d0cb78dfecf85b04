#include "cli/cleanup/cleanup.hpp"

#include "cli/cleanup/cleanup_checks.hpp"
#include "cli/restore/restoring.hpp"
#include "controllers/deletions/cleanup.hpp"
#include "core/base/text.hpp"
#include "core/maintenance/maintenance.hpp"
#include "core/repair/decision.hpp"
#include "engine/pods/detached_pods.hpp"
#include "engine/pods/placeholder_sweep.hpp"
#include "kube/paging.hpp"
#include "providers/registry/table.hpp"
#include "sources/status_checks/status_checks.hpp"
#include "store/objects.hpp"

namespace lifeboat::cli {

namespace {

// With no controller to come, a node that waits for its turn never gets it.
void withdraw_for_good(Node& node, Time now) {
  withdraw_repair(node, now);
  if (withdraw_visits(node, now).empty()) {
    node.visits.clear();
  }
  for (Notice& notice : node.notices) {
    notice.hold = notice.action < Action::Drain ? std::nullopt : notice.hold;
  }
}

Task<Result<>> clear_node(kube::Client& client, Node node, bool is_real, Log log) {
  if (status_checks::is_shown_on(node) && is_real) {
    if (const auto reply = co_await client.call(status_checks::removal(node)); !reply && reply.error().code != 404) {
      co_return fail("updating node {}: {}", node.name, reply.error().text());
    }
  }
  auto after = co_await withdraw_notices(client, node, withdraw_for_good, is_real);
  if (after) {
    after = co_await undo_marks(client, *after, is_real);
  }
  if (!after) {
    co_return std::unexpected(after.error());
  }
  if (const std::string why = withdraw_repair(*after, client.now()) + withdraw_visits(*after, client.now());
      !why.empty()) {
    log.warn("Leaving a node cordoned", {{"node_name", node.name}, {"why", why}});
  } else if (node.episode) {
    log.info(is_real ? "Ended a repair" : "Dry run: would end a repair", {{"node_name", node.name}});
  }
  co_return {};
}

// Whether it has a repair or a Maintenance, and each is that controller's.
bool is_only_marked_by(const Node& node, const std::string& controller) {
  return (node.episode || !node.visits.empty()) &&
         (!node.episode || node.episode->controller.value_or(EvacuatorId{}).name == controller) &&
         std::ranges::all_of(node.visits, [&](const Visit& each) { return each.controller == controller; });
}

// Returns what has failed.
Task<std::vector<std::string>> clear_nodes(kube::Client& client, std::string only_of, bool is_real, Log log) {
  std::vector<Node> marked;
  const auto listed = co_await kube::list_objects(client, "/api/v1/nodes", "", false, [&](JsonView object) {
    if (Node node = store::decode_node(object);
        node.episode || !node.visits.empty() || active_repair_notice(node) != nullptr ||
        node.has_taint(leaving_taint_key) || (node.record && node.record->stage >= Stage::Restore) ||
        status_checks::is_shown_on(node)) {
      marked.push_back(std::move(node));
    }
  });
  std::erase_if(marked, [&](const Node& node) { return !only_of.empty() && !is_only_marked_by(node, only_of); });
  std::vector<std::string> failures;
  if (!listed) {
    failures.push_back("ending repairs: " + listed.error().text());
  }
  for (const Node& node : marked) {
    if (const auto cleared = co_await clear_node(client, node, is_real, log); !cleared) {
      failures.push_back(cleared.error().message);
    }
  }
  co_return failures;
}

// Returns what has failed.
Task<std::vector<std::string>> clear_pods(kube::Client& client, engine::Effects& effects, Log log) {
  std::vector<std::string> failures;
  const auto pods = co_await engine::give_pods_back(client, effects, "");
  if (!pods) {
    failures.push_back("giving pods back to their ReplicaSets: " + pods.error().text());
  } else if (!pods->empty()) {
    log.info(fmt::format("{} the marks of replace-first off {}",
                         effects.permit_silently() ? "Took" : "Dry run: would take", count_of(pods->size(), "pod")));
  }
  if (const auto removed = co_await engine::remove_placeholders(client, effects, ""); !removed) {
    failures.push_back("deleting placeholders: " + removed.error().text());
  }
  co_return failures;
}

// The Leases of those that have marked Machines or Nodes. What cannot be listed here will fail to be cleaned up too.
Task<std::set<std::string>> controllers_with_marks(deletions::Cleanup of_machines, kube::Client& client) {
  std::set<std::string> names;
  of_machines.is_to_go = [&names](const std::string& holder) {
    names.insert(holder.substr(0, holder.find('@')));
    return false;
  };
  for (const providers::Platform* platform : providers::platforms()) {
    if (platform->has_hooks()) {
      static_cast<void>(co_await deletions::remove_hooks(of_machines, *platform));
    }
  }
  static_cast<void>(co_await kube::list_objects(client, "/api/v1/nodes", "", false, [&names](JsonView object) {
    const Node node = store::decode_node(object);
    names.insert(node.finalizer_owner);
    names.insert(node.episode ? node.episode->controller.value_or(EvacuatorId{}).name : "");
    names.insert(node.claim() != nullptr && node.claim()->evacuator.holds_lease ? node.claim()->evacuator.name : "");
    std::ranges::transform(node.visits, std::inserter(names, names.end()), &Visit::controller);
  }));
  std::erase_if(names, [](const std::string& name) { return !name.contains('/'); });
  co_return names;
}

}  // namespace

Task<Result<ExitCode>> clean_up(kube::Client& client, kube::Client& machine_client, providers::Scope scope,
                                std::string uninstalled, engine::Effects& effects, Log log) {
  auto named = co_await controllers_with_marks(
      {.client = machine_client, .effects = effects, .log = log, .scope = scope}, client);
  const auto extent = co_await decide_cleanup(client, std::move(uninstalled), std::move(named), log);
  if (!extent && effects.permit_silently()) {
    co_return std::unexpected(extent.error());
  }
  if (!extent) {
    log.warn("Dry run: would refuse", {{"error", extent.error().message}});
  } else if (extent->is_still_installed) {
    log.info("Lifeboat is still installed, so there is nothing to clean up");
    co_return ExitCode::Success;
  }
  const std::string only_of = extent ? extent->only_of : "";
  const auto is_to_go = [&only_of](const std::string& holder) {
    return only_of.empty() || holder.substr(0, holder.find('@')) == only_of;
  };
  const deletions::Cleanup cleanup{.client = client, .effects = effects, .log = log, .is_to_go = is_to_go};
  // A management cluster holds the hooks of many clusters' controllers.
  const deletions::Cleanup of_machines{.client = machine_client,
                                       .effects = effects,
                                       .log = log,
                                       .scope = scope,
                                       .is_to_go = [&, suffix = scope.hook_holder("")](const std::string& holder) {
                                         return is_to_go(holder) &&
                                                holder.substr(std::min(holder.find('@'), holder.size())) == suffix;
                                       }};
  const bool is_real = effects.permit_silently();
  std::vector<std::string> failures;
  std::size_t hooks = 0;
  for (const providers::Platform* platform : providers::platforms()) {
    if (!platform->has_hooks()) {
      continue;
    }
    const auto removed = co_await deletions::remove_hooks(of_machines, *platform);
    hooks += removed.value_or(0);
    // In a management cluster, Lifeboat has rights only to the kind of Machine that it was there for.
    const bool may_be_forbidden = scope.is_remote() && platform->cluster_label.empty();
    if (!removed && (removed.error().code != 403 || !may_be_forbidden)) {
      failures.push_back(fmt::format("removing the hooks of {}: {}", platform->group, removed.error().text()));
    }
  }
  const auto finalizers = co_await deletions::remove_finalizers(cleanup);
  if (!finalizers) {
    failures.push_back("removing the finalizers of Nodes: " + finalizers.error().text());
  }
  std::ranges::move(co_await clear_nodes(client, only_of, is_real, log), std::back_inserter(failures));
  // Another install's leader gives back what no drain needs any more.
  if (only_of.empty()) {
    std::ranges::move(co_await clear_pods(client, effects, log), std::back_inserter(failures));
  }
  if (!failures.empty()) {
    co_return fail("{}", join(failures, "; "));
  }
  log.info(fmt::format("{} {} and {}", is_real ? "Removed" : "Dry run: would remove", count_of(hooks, "hook"),
                       count_of(*finalizers, "finalizer")));
  co_return ExitCode::Success;
}

}  // namespace lifeboat::cli
