#include <algorithm>
#include <set>

#include "cli/context.hpp"
#include "cli/plan_view.hpp"
#include "core/model/interruptible.hpp"
#include "kube/paging.hpp"
#include "store/objects.hpp"
#include "store/workloads.hpp"

namespace lifeboat::cli {
namespace {

// Up to this many nodes, only the namespaces of their pods are read, and not the whole cluster.
constexpr std::size_t few_nodes = 5;
constexpr int page_size = 500;

// The parts of paths that say which namespaces to read. An empty one means all.
Task<Result<std::set<std::string>>> scopes_of(kube::Client& client, const std::vector<Node>& nodes) {
  std::set<std::string> scopes;
  if (nodes.size() > few_nodes) {
    scopes.emplace();
    co_return scopes;
  }
  for (const Node& node : nodes) {
    const auto listed = co_await kube::list_objects(
        client, "/api/v1/pods", "&fieldSelector=" + net::url_encode("spec.nodeName=" + node.name), false,
        [&](JsonView pod) { scopes.insert("/namespaces/" + net::url_encode(pod["metadata"]["namespace"].text())); });
    if (!listed) {
      co_return fail("listing the pods of node {}: {}", node.name, listed.error().text());
    }
  }
  co_return scopes;
}

struct Collection {
  std::string_view api;
  std::string_view resource;
  bool is_essential;  // Otherwise only replace-first depends on it.
  void (*take)(ClusterSnapshot&, ClusterSnapshot::Space&, JsonView);
};

constexpr auto collections = std::to_array<Collection>({
    {"/api/v1", "pods", true,
     [](ClusterSnapshot& cluster, ClusterSnapshot::Space&, JsonView pod) { cluster.add(store::decode_pod(pod)); }},
    {"/apis/policy/v1", "poddisruptionbudgets", true,
     [](ClusterSnapshot&, ClusterSnapshot::Space& space, JsonView budget) {
       space.budgets.push_back(store::decode_budget(budget));
     }},
    {"/apis/apps/v1", "deployments", false,
     [](ClusterSnapshot&, ClusterSnapshot::Space& space, JsonView object) {
       space.deployments[object["metadata"]["name"].text()] = store::decode_deployment(object);
     }},
    {"/api/v1", "services", false,
     [](ClusterSnapshot&, ClusterSnapshot::Space& space, JsonView object) {
       if (Service service = store::decode_service(object); service.selector.contains(hash_label)) {
         space.services.push_back(std::move(service));
       }
     }},
    {"/api/v1", "persistentvolumeclaims", false,
     [](ClusterSnapshot&, ClusterSnapshot::Space& space, JsonView claim) {
       if (store::is_exclusive_claim(claim)) {
         space.exclusive_claims.insert(claim["metadata"]["name"].text());
       }
     }},
});

Task<Result<>> read_scope(Context& context, std::string scope, ClusterSnapshot& cluster) {
  for (const Collection& collection : collections) {
    const auto listed = co_await kube::list_objects(
        context.client, fmt::format("{}{}/{}", collection.api, scope, collection.resource), "", false,
        [&](JsonView object) {
          collection.take(cluster, cluster.space(object["metadata"]["namespace"].text()), object);
        },
        page_size);
    if (!listed && (collection.is_essential || listed.error().code != 403)) {
      co_return fail("listing {}: {}", collection.resource, listed.error().text());
    }
    if (!listed && cluster.unreadable.empty()) {
      cluster.unreadable = fmt::format("you may not list {}", collection.resource);
      context.log.warn("Cannot tell which pods can be replaced first", {{"error", listed.error().text()}});
    }
  }
  co_return {};
}

}  // namespace

Outcome print_forecast(Context& context, std::vector<Node> nodes, std::optional<Duration> time_allowed) {
  const auto scopes = co_await scopes_of(context.client, nodes);
  if (!scopes) {
    co_return std::unexpected(scopes.error());
  }
  ClusterSnapshot cluster;
  for (const std::string& scope : *scopes) {
    if (const auto read = co_await read_scope(context, scope, cluster); !read) {
      co_return std::unexpected(read.error());
    }
  }
  PlanReport report{.notice = time_allowed};
  for (const Node& node : nodes) {
    report.forecasts.push_back(
        forecast(node, cluster, context.manual_drain(time_allowed), context.policy, context.client.now()));
  }
  report.risks = find_risks(report.forecasts, cluster);
  const app::CommandSettings& settings = context.settings;
  if (settings.format == app::Format::Json) {
    context.terminal.print_json(plan_json(report));
  } else {
    const bool timelines = !settings.nodes.empty() || !context.effects.permit_silently() || nodes.size() == 1 ||
                           settings.format == app::Format::Wide;
    context.terminal.print(plan_lines(report, settings.format, timelines));
  }
  co_return settings.fail_on_risk && !report.risks.empty() ? ExitCode::Risk : ExitCode::Success;
}

Outcome plan(Context& context) {
  auto nodes = co_await chosen_nodes(context);
  if (!nodes) {
    co_return std::unexpected(nodes.error());
  }
  if (context.settings.nodes.empty() && context.settings.selector.empty()) {
    std::erase_if(*nodes, [](const Node& node) { return !is_interruptible(node.labels); });
    if (nodes->empty()) {
      context.log.warn("No node has one of the usual spot labels. Name a node, or choose some with -l");
    }
  }
  co_return co_await print_forecast(context, std::move(*nodes), context.settings.notice);
}

}  // namespace lifeboat::cli
