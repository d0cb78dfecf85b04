#include <algorithm>

#include "cli/check/findings.hpp"
#include "clouds/aws/ec2.hpp"
#include "core/base/enum_names.hpp"
#include "core/maintenance/pool_health.hpp"
#include "core/model/node.hpp"
#include "store/custom_resources.hpp"
#include "store/leases.hpp"

namespace lifeboat::cli {
namespace {

using Report = std::vector<std::pair<std::string, Findings>>;

constexpr auto state_names = std::to_array<std::string_view>({"ok", "unknown", "failed", "warning"});

bool has_standalone_agents(const Install& install) {
  return std::ranges::any_of(install.agents, [](const auto& each) { return !each.second.settings.report_only; });
}

void add_problems(Findings& findings, const std::map<std::string, Daemons>& all) {
  for (const auto& [key, each] : all) {
    if (each.settings.dry_run) {
      findings.push_back({Finding::State::Warning, fmt::format("{} is in a dry run, so nothing is drained", key),
                          "see what it would do with `kubectl get events -A --field-selector reason=DryRun`, and then "
                          "upgrade with dryRun=false"});
    }
    if (!each.unready_pods.empty()) {
      findings.push_back(
          failure(fmt::format("of {}, {} not Ready: {}", key, each.unready_pods.size() == 1 ? "a pod is" : "pods are",
                              some_of(each.unready_pods)),
                  fmt::format("kubectl -n {0} describe pod {1}, and kubectl -n {0} logs {1}, say why",
                              each.namespace_name, each.unready_pods.front())));
    }
  }
}

Task<Findings> check_leader(Context& context, const Install& install) {
  Findings findings;
  add_problems(findings, install.controllers);
  const app::Settings& settings = install.settings(context);
  for (const auto& [key, each] : install.controllers) {
    if (std::string problem = describe_crowded_replicas({each.ready_nodes.begin(), each.ready_nodes.end()});
        !problem.empty() && std::ranges::count(install.nodes, false, &Node::unschedulable) > 1) {
      findings.push_back(failure(std::move(problem),
                                 fmt::format("delete one of the pods of {}, so that it is scheduled elsewhere", key)));
    }
  }
  const auto leader = co_await store::find_leader(context.client, context.given_namespace());
  if (leader && *leader) {
    findings.push_back(
        {.message = fmt::format("{} holds the Lease {}", (*leader)->pod_name, (*leader)->evacuator.name)});
  } else if (install.controllers.empty() && has_standalone_agents(install)) {
    findings.push_back({.message = "none is needed, since the agents drain their own nodes"});
  } else if (!install.controllers.empty() && (!settings.leader_elect || settings.nth.stands_in || settings.dry_run)) {
    findings.push_back({.message = "the controller runs without an election"});
  } else if (!leader) {
    findings.push_back(
        unknown("the Leases cannot be listed: " + leader.error().text(), "run this as someone who may list leases"));
  } else {
    findings.push_back(failure("no controller holds a Lease, so no node is drained",
                               install.controllers.empty() ? "install the chart, or see why its Deployment has no pod"
                                                           : "the controller's log says why it does not lead"));
  }
  co_return findings;
}

Findings check_agents(const Context& context, const Install& install) {
  Findings findings;
  add_problems(findings, install.agents);
  const bool has_queue = !install.settings(context).queue.url.empty();
  std::size_t spot_nodes = 0;
  std::vector<std::string> bare;
  for (const Node& node : install.nodes) {
    const bool has_agent = std::ranges::any_of(
        install.agents, [&](const auto& each) { return each.second.ready_nodes.contains(node.name); });
    const bool is_on_queue =
        has_queue && (names_no_cloud(node.provider_id) || !aws::instance_of(node.provider_id).empty());
    spot_nodes += is_interruptible(node.labels) ? 1 : 0;
    if (is_interruptible(node.labels) && !has_agent && !is_on_queue) {
      bare.push_back(node.name);
    }
  }
  if (!bare.empty()) {
    findings.push_back(
        failure(fmt::format("a notice would be missed on {}, for want of a Ready agent", some_of(bare)),
                "kubectl get nodeagents -o wide says why. If there is none, upgrade with nodeAgent.create=true"));
  } else if (spot_nodes == 0) {
    findings.push_back(
        {.message = "no node has a spot label. If some are spot nodes all the same, set nodeAgent.nodes=All"});
  } else {
    findings.push_back({.message = fmt::format("each of {} has an agent{}", count_of(spot_nodes, "spot node"),
                                               has_queue ? " or the queue" : "")});
  }
  return findings;
}

Task<Findings> check_crds(Context& context, const Install& install) {
  auto crds = co_await store::read_crds(context.client);
  if (!crds) {
    co_return Findings{
        unknown("the CRDs cannot be read: " + crds.error().text(), "run this as someone who may get /openapi/v3")};
  }
  const app::Settings& settings = install.settings(context);
  const std::vector<std::string> absent = crds->missing;
  // The others can be done without.
  std::erase_if(crds->missing, [&](const std::string& kind) {
    const bool is_needed = (kind == "RepairPolicy" && settings.repair) ||
                           (kind == "Maintenance" && settings.maintenance) ||
                           (kind == "NodeAgent" && !settings.agents.image.empty());
    return !is_needed && crds->outdated.empty();
  });
  if (crds->outdated.empty() && crds->missing.empty()) {
    co_return Findings{
        {.message = absent.empty() ? "all are of this release" : "it does without " + join(absent, ", ")}};
  }
  co_return Findings{failure(store::describe(*crds), std::string(store::how_to_update_crds))};
}

Findings check_other_handlers(const Context& context, const Install& install) {
  const app::Settings& settings = install.settings(context);
  std::set<std::string> installs = install.other_installs;
  std::set<std::string> our_nodes;
  for (const auto* all : {&install.controllers, &install.agents}) {
    for (const auto& [key, each] : *all) {
      installs.insert(each.namespace_name);
      our_nodes.insert(each.ready_nodes.begin(), each.ready_nodes.end());
    }
  }
  Findings findings;
  if (installs.size() > 1 || install.controllers.size() > 1) {
    findings.push_back(failure(
        fmt::format("Lifeboat is installed more than once, in {}", join({installs.begin(), installs.end()}, " and ")),
        "keep one install, since each paces only its own drains"));
  }
  // A controller acts on every node, and a standalone agent on its own.
  const bool acts_anywhere = !install.controllers.empty() || !has_standalone_agents(install);
  for (const auto& [key, other_handler] : install.other_handlers) {
    const bool shares_nodes =
        acts_anywhere || other_handler.nodes.empty() ||
        std::ranges::any_of(other_handler.nodes, [&](const std::string& each) { return our_nodes.contains(each); });
    if (shares_nodes && (!other_handler.only_reboots || settings.maintenance) &&
        (!other_handler.only_repairs || settings.repair)) {
      findings.push_back(failure(fmt::format("{} ({}) drains the same nodes", other_handler.tool, key),
                                 "remove it, or turn off what both do: its drains keep to none of Lifeboat's limits"));
    }
  }
  return findings.empty() ? Findings{{.message = "no other is known to drain these nodes"}} : findings;
}

Lines lines_of(const Report& report) {
  constexpr auto styles = std::to_array<Style>({Style::Green, Style::Yellow, Style::Red, Style::Yellow});
  std::vector<std::vector<Span>> rows;
  for (const auto& [subject, findings] : report) {
    for (const auto& [state, message, fix] : findings) {
      rows.push_back(
          {{std::string(name_in(state_names, state)), styles.at(std::to_underlying(state))}, {subject}, {message}});
      if (!fix.empty()) {
        rows.push_back({{}, {}, {"Fix: " + fix}});
      }
    }
  }
  return table(rows, true);
}

json::value json_of(const Report& report, bool has_passed) {
  json::array list;
  for (const auto& [subject, findings] : report) {
    for (const auto& [state, message, fix] : findings) {
      list.push_back(
          json::object{{"check", subject}, {"state", name_in(state_names, state)}, {"message", message}, {"fix", fix}});
    }
  }
  return json::object{{"passed", has_passed}, {"findings", list}};
}

}  // namespace

std::string some_of(const std::vector<std::string>& names) {
  const std::ptrdiff_t named = std::min<std::ptrdiff_t>(std::ssize(names), max_listed);
  const std::string text = join({names.begin(), names.begin() + named}, ", ");
  return named < std::ssize(names) ? fmt::format("{} and {} more", text, std::ssize(names) - named) : text;
}

Outcome check(Context& context) {
  const auto install = co_await read_install(context);
  CO_RETURN_IF_ERROR(install);
  Report report;
  report.emplace_back("leader", co_await check_leader(context, *install));
  report.emplace_back("agents", check_agents(context, *install));
  report.emplace_back("permissions", co_await check_rights(context, *install));
  report.emplace_back("queue", co_await check_queue(context, *install));
  report.emplace_back("CRDs", co_await check_crds(context, *install));
  report.emplace_back("handlers", check_other_handlers(context, *install));
  report.emplace_back("guard", co_await check_guard(context, *install));
  report.emplace_back("maintenance", co_await check_maintenances(context, *install));
  report.emplace_back("repair", co_await check_policies(context, *install));
  const bool has_passed = std::ranges::all_of(report, [](const auto& each) {
    return std::ranges::count(each.second, Finding::State::Failed, &Finding::state) == 0;
  });
  if (context.settings.format == app::Format::Json) {
    context.terminal.print_json(json_of(report, has_passed));
  } else {
    context.terminal.print(lines_of(report));
  }
  co_return has_passed ? ExitCode::Success : ExitCode::Risk;
}

}  // namespace lifeboat::cli
