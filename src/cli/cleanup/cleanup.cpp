#include "cli/cleanup/cleanup.hpp"

#include <algorithm>
#include <set>

#include "cli/context.hpp"
#include "controllers/deletions/cleanup.hpp"
#include "core/base/text.hpp"
#include "core/guard/external_drain_plan.hpp"
#include "engine/pods/sweeps.hpp"
#include "kube/paging.hpp"
#include "kube/requests.hpp"
#include "providers/machine_api/platform.hpp"
#include "runtime/parallel.hpp"
#include "sources/status_checks/status_checks.hpp"
#include "store/external_drain.hpp"
#include "store/objects.hpp"

namespace lifeboat::cli {

namespace {

// With no controller to come, a node that waits for its turn never gets it.
void withdraw_for_good(Node& node, Time now) {
  if (withdraw_operations(node, now).empty()) {
    node.operations.clear();
  }
  std::erase_if(node.notices, [](const Notice& each) { return !each.batch.empty() && each.action < Action::Drain; });
  for (Notice& notice : node.notices) {
    if (notice.action < Action::Drain) {
      notice.hold.reset();
    }
  }
}

Task<Result<>> clear_node(kube::Client& client, engine::Effects& effects, Node node, Log log) {
  if (status_checks::is_shown_on(node) && effects.permit("remove a condition", {{"node_name", node.name}})) {
    CO_RETURN_IF_ERROR_WHILE(fmt::format("updating node {}", node.name),
                             kube::ignore_not_found(co_await client.call(status_checks::removal(node))));
  }
  auto after = co_await withdraw_notices(client, effects, node, withdraw_for_good);
  CO_RETURN_IF_ERROR(after);
  CO_RETURN_IF_ERROR(co_await take_back_leave_by(client, effects, {&*after}));
  after = co_await undo_marks(client, effects, *after, false);
  CO_RETURN_IF_ERROR(after);
  if (const std::string why = withdraw_operations(*after, client.now()); !why.empty()) {
    log.warn("Leaving a node cordoned", {{"node_name", node.name}, {"why", why}});
  } else if (node.repair() != nullptr && effects.permit("end a repair", {{"node_name", node.name}})) {
    log.info("Ended a repair", {{"node_name", node.name}});
  }
  co_return {};
}

// Whether it has a repair or a Maintenance, and each is that controller's.
bool is_only_marked_by(const Node& node, const std::string& controller) {
  return !node.operations.empty() && std::ranges::all_of(node.operations, [&](const Operation& each) {
    return each.controller && each.controller->name == controller;
  });
}

// Returns what has failed.
Task<std::vector<std::string>> clear_nodes(kube::Client& client, engine::Effects& effects, std::string only_of,
                                           Log log) {
  std::vector<Node> marked;
  const auto listed = co_await kube::list_objects(client, {.path = "/api/v1/nodes"}, [&](JsonView object) {
    if (Node node = store::decode_node(object);
        !node.operations.empty() || active_repair_notice(node) != nullptr || node.has_taint(leaving_taint_key) ||
        (node.record && node.record->stage >= Stage::Restore) || status_checks::is_shown_on(node)) {
      marked.push_back(std::move(node));
    }
  });
  std::erase_if(marked, [&](const Node& node) { return !only_of.empty() && !is_only_marked_by(node, only_of); });
  std::vector<std::string> failures;
  if (!listed) {
    failures.push_back("ending repairs: " + listed.error().text());
  }
  const auto results = co_await map_in_parallel(
      client.loop(), marked.size(), [&](std::size_t index) { return clear_node(client, effects, marked[index], log); });
  for (const Result<>& cleared : results) {
    if (!cleared) {
      failures.push_back(cleared.error().message);
    }
  }
  co_return failures;
}

// The record on a Node is all that leads to its pods' leave-by, so it goes last.
Task<kube::ApiResult<>> clear_external_drains(kube::Client& client, engine::Effects& effects) {
  const auto clear = [](kube::Client& with, engine::Effects& may, Node node) -> Task<kube::ApiResult<json::value>> {
    if (has_told_pods_to_leave(node)) {
      CO_RETURN_IF_ERROR(co_await engine::remove_leave_by(with, may, {node.name}));
    }
    co_return co_await with.call(*store::patch_external_drain(node, std::nullopt));
  };
  CO_RETURN_IF_ERROR(co_await engine::remove_all(
      client, effects, {.path = "/api/v1/nodes"}, "remove the eviction guard's record", [&](JsonView object) {
        const Node node = store::decode_node(object);
        return node.external_drain ? std::optional(engine::Removal{"node/" + node.name,
                                                                   [&, node] { return clear(client, effects, node); }})
                                   : std::nullopt;
      }));
  co_return {};
}

// Returns what has failed.
Task<std::vector<std::string>> clear_pods(kube::Client& client, engine::Effects& effects, Log log) {
  std::vector<std::string> failures;
  const auto pods = co_await engine::give_pods_back(client, effects, {});
  if (!pods) {
    failures.push_back("giving pods back to their ReplicaSets: " + pods.error().text());
  } else if (const std::string what = "the marks of replace-first off " + count_of(pods->size(), "pod");
             !pods->empty() && effects.permit("take " + what)) {
    log.info("Took " + what);
  }
  if (const auto cleared = co_await clear_external_drains(client, effects); !cleared) {
    failures.push_back("removing the eviction guard's records: " + cleared.error().text());
  }
  if (const auto removed = co_await engine::remove_placeholders(client, effects, {}); !removed) {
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
  static_cast<void>(co_await kube::list_objects(client, {.path = "/api/v1/nodes"}, [&names](JsonView object) {
    const Node node = store::decode_node(object);
    names.insert(node.finalizer_owner);

    names.insert(node.claim() != nullptr && node.claim()->evacuator.holds_lease ? node.claim()->evacuator.name : "");
    std::ranges::for_each(node.operations,
                          [&](const Operation& each) { names.insert(each.controller.value_or(EvacuatorId{}).name); });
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
  if (!extent && effects.permit("refuse", {{"error", extent.error().message}})) {
    co_return std::unexpected(extent.error());
  }
  if (extent && extent->is_still_installed) {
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

  std::vector<std::string> failures;
  std::size_t hooks = 0;
  for (const providers::Platform* platform : providers::platforms()) {
    if (!platform->has_hooks()) {
      continue;
    }
    const auto removed = co_await deletions::remove_hooks(of_machines, *platform);
    hooks += removed ? removed->size() : 0;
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
  append(failures, co_await clear_nodes(client, effects, only_of, log));
  // Another install's leader gives back what no drain needs any more.
  if (only_of.empty()) {
    append(failures, co_await clear_pods(client, effects, log));
  }
  if (!failures.empty()) {
    co_return fail("{}", join(failures, "; "));
  }
  if (const std::string what = count_of(hooks, "hook") + " and " + count_of(finalizers->size(), "finalizer");
      effects.permit("remove " + what)) {
    log.info("Removed " + what);
  }
  co_return ExitCode::Success;
}

}  // namespace lifeboat::cli
