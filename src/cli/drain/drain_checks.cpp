#include <ranges>

#include "cli/context.hpp"
#include "core/pods/handling.hpp"
#include "engine/watches/drain_rule_watch.hpp"
#include "kube/paging.hpp"
#include "store/objects.hpp"

namespace lifeboat::cli {
namespace {

constexpr std::size_t max_objections_named = 20;

Task<Result<>> for_each_pod(kube::Client& client, const std::vector<Node>& nodes, std::function<void(Pod)> take) {
  std::set<std::string> names;
  std::ranges::for_each(nodes, [&](const Node& node) { names.insert(node.name); });
  for (const kube::Query& query : store::pods_on_any_of(names)) {
    const auto listed = co_await kube::list_objects(client, query, [&](JsonView object) {
      if (names.contains(object["spec"]["nodeName"].text())) {
        take(store::decode_pod(object));
      }
    });
    CO_RETURN_IF_ERROR_WHILE(fmt::format("listing the pods ({})", query.field_selector), listed);
  }
  co_return {};
}

// A pod that a rule leaves where it is needs no flag.
Task<std::vector<PodRule>> read_drain_rules(Context& context) {
  const engine::DrainRuleWatch watch(context.client, context.log, false);
  while (watch.is_loading()) {
    co_await context.client.loop().sleep(10ms);
  }
  co_return watch.rules().value_or(std::vector<PodRule>{});
}

std::string objection_to(const Pod& pod, PodRules rules, bool ignores_daemon_sets) {
  if (pod.from_daemon_set && !pod.finished && !ignores_daemon_sets) {
    return "is a DaemonSet's, and --ignore-daemonsets is false";
  }
  std::vector<std::string> objections;
  if (handling_of(pod, rules).loss == BlockReason::Unmanaged) {
    objections.push_back(fmt::format("{} (use --force)", describe_loss(BlockReason::Unmanaged)));
    rules.consent.unmanaged_pods = true;
  }
  if (handling_of(pod, rules).loss == BlockReason::LocalData) {
    objections.push_back(fmt::format("{} (use --delete-emptydir-data)", describe_loss(BlockReason::LocalData)));
  }
  return join(objections, ", and ");
}

}  // namespace

Task<Result<>> check_pods(Context& context, const std::vector<Node>& nodes) {
  const app::CommandSettings& settings = context.settings;
  if (settings.consent == Consent::to_all() && settings.ignores_daemon_sets) {
    co_return {};
  }
  PodRules rules{.consent = settings.consent};
  const auto objection = [&](const Pod& pod) { return objection_to(pod, rules, settings.ignores_daemon_sets); };
  std::vector<Pod> refused;
  const auto listed = co_await for_each_pod(context.client, nodes, [&](Pod pod) {
    if (!objection(pod).empty()) {
      refused.push_back(std::move(pod));
    }
  });
  if (!listed || refused.empty()) {
    co_return listed;
  }
  rules.by_selector = co_await read_drain_rules(context);
  std::erase_if(refused, [&](const Pod& pod) { return objection(pod).empty(); });
  auto objections = collect(refused | std::views::take(max_objections_named),
                            [&](const Pod& pod) { return fmt::format("pod {} {}", pod.full_name(), objection(pod)); });
  if (refused.size() > objections.size()) {
    objections.push_back(fmt::format("and {} more", refused.size() - objections.size()));
  }
  co_return refused.empty() ? Result<>() : fail("nothing was changed: {}", join(objections, "; "));
}

}  // namespace lifeboat::cli
