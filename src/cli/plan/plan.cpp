
#include "cli/context.hpp"
#include "cli/plan/plan_view.hpp"
#include "core/model/node.hpp"

namespace lifeboat::cli {

namespace {

void keep_only(const PlanScope& scope, PoolForecast& pool) {
  for (Forecast& node : pool.nodes) {
    std::erase_if(node.pods, [&](const PodForecast& each) { return !scope.includes(*each.pod); });
  }
  std::erase_if(pool.workloads,
                [&](const WorkloadForecast& each) { return !scope.includes(each.namespace_name, each.workload); });
}

// With a scope that is a `plan`'s, the deadline stands for a cloud's.
Outcome print_plan(Context& context, std::vector<Node> nodes, std::optional<Duration> time_allowed,
                   std::optional<Duration> time_away, std::optional<PlanScope> given_scope) {
  const PlanScope scope = given_scope.value_or(PlanScope{});
  constexpr std::size_t max_timelines = 20;
  const app::CommandSettings& settings = context.settings;
  // Spot nodes do not go as a pool, each in its turn.
  PlanReport report{.notice = time_allowed, .is_audit = settings.nodes.empty() && settings.selector.empty()};
  ClusterSnapshot cluster;
  if (!nodes.empty() || !scope.namespace_name.empty()) {
    CO_RETURN_IF_ERROR(co_await read_snapshot(context, scope, nodes, cluster, report.gaps));
  }
  // A cloud's notice asks nobody's consent, and `drain` has refused by now where it lacks any.
  ManualDrain drain = context.manual_drain(time_allowed);
  drain.notice.only_reboots = time_away && !settings.is_forced;
  drain.notice.consent = Consent::to_all(!drain.notice.only_reboots);
  report.pool = forecast({.nodes = std::move(nodes),
                          .drain = std::move(drain),
                          .policy = context.policy,
                          .limits = context.limits,
                          .is_cloud_notice = given_scope.has_value(),
                          .each_alone = report.is_audit,
                          .time_away = time_away},
                         cluster, context.client.now());
  keep_only(scope, report.pool);
  report.risks = find_risks(report.pool.nodes, cluster, report.is_audit);
  report.hurt = find_hurt(report.pool.nodes, report.risks, time_allowed.has_value());
  report.restarts = find_restarts(report.pool.nodes, report.is_audit);
  const auto refusals = settings.asks_server ? co_await ask_server(context, report.pool.nodes) : std::vector<Refusal>{};
  CO_RETURN_IF_ERROR(refusals);
  if (settings.format == app::Format::Json) {
    json::value document = plan_json(report);
    if (settings.asks_server) {
      object_at(document)["refusals"] = refusals_json(*refusals);
    }
    context.terminal.print_json(document);
  } else {
    const bool timelines = settings.format == app::Format::Wide || !settings.nodes.empty() ||
                           report.pool.nodes.size() <= (report.is_audit ? 1 : max_timelines);
    context.terminal.print(plan_lines(report, settings.format, timelines && !report.pool.nodes.empty()));
    context.terminal.print(settings.asks_server ? refusal_lines(*refusals) : Lines{});
  }
  co_return settings.fail_on_risk && !(report.risks.empty() && report.hurt.empty()) ? ExitCode::Risk
                                                                                    : ExitCode::Success;
}

}  // namespace

Outcome print_forecast(Context& context, std::vector<Node> nodes, std::optional<Duration> time_allowed,
                       std::optional<Duration> time_away) {
  return print_plan(context, std::move(nodes), time_allowed, time_away, std::nullopt);
}

Outcome plan(Context& context) {
  const app::CommandSettings& settings = context.settings;
  const PlanScope scope{settings.workloads.empty() ? context.given_namespace() : context.client.default_namespace(),
                        settings.workloads};
  if (!scope.namespace_name.empty() && settings.nodes.empty() && settings.selector.empty()) {
    co_return co_await print_plan(context, {}, settings.notice, std::nullopt, scope);
  }
  auto nodes = co_await chosen_nodes(context);
  CO_RETURN_IF_ERROR(nodes);
  if (context.settings.nodes.empty() && context.settings.selector.empty()) {
    std::erase_if(*nodes, [](const Node& node) { return !is_interruptible(node.labels); });
    if (nodes->empty()) {
      context.log.warn("No node has one of the usual spot labels. Name a node, or choose some with -l");
    }
  }
  co_return co_await print_plan(context, std::move(*nodes), settings.notice, std::nullopt, scope);
}

}  // namespace lifeboat::cli
