#include <algorithm>

#include "cli/context.hpp"
#include "cli/history/history_view.hpp"
#include "kube/paging.hpp"
#include "kube/requests.hpp"
#include "store/custom_resources.hpp"

namespace lifeboat::cli {

namespace {

// Evacuations belong to the whole cluster. What a namespace's owner can see are the Events on its workloads.
Outcome print_workload_events(Context& context) {
  const std::string& space = context.client.default_namespace();
  std::multimap<std::string, json::object> found;
  const auto take = [&](JsonView event) {
    const JsonView object = event["involvedObject"];
    if (const std::string reason = event["reason"].text(); reason == "MovedByDrain" || reason == "HurtByDrain") {
      found.emplace(event["lastTimestamp"].text(),
                    json::object{{"time", event["lastTimestamp"].text()},
                                 {"workload", to_lower(object["kind"].text()) + "/" + object["name"].text()},
                                 {"hurt", reason == "HurtByDrain"},
                                 {"message", event["message"].text()}});
    }
  };
  if (!co_await kube::list_objects(
          context.client, {.path = kube::path_of("v1", space, "events"), .field_selector = "source=lifeboat"}, take)) {
    co_return fail(
        "you may not list the Evacuations, which the ClusterRole lifeboat-reader allows. With the rights to "
        "one namespace, name it with -n");
  }
  context.terminal.complain(
      {prose(fmt::format("You may not list the Evacuations. These are the Events in namespace {}, "
                         "which Kubernetes keeps for an hour by default.",
                         space),
             0, Style::Yellow)});
  const auto events = collect<json::array>(found, [](const auto& entry) { return entry.second; });
  std::vector<std::vector<Span>> rows = {heading({"TIME", "WORKLOAD", "WHAT HAPPENED"})};
  for (const json::value& each : events) {
    const JsonView event(each);
    rows.push_back({{event["time"].text()},
                    {event["workload"].text()},
                    {event["message"].text(), event["hurt"].is_true() ? Style::Red : Style::Plain}});
  }
  if (context.settings.format == app::Format::Json) {
    context.terminal.print_json(nested({"events"}, events));
  } else {
    context.terminal.print(events.empty() ? Lines{prose("No Event says that a drain has moved a workload.")}
                                          : table(rows, true));
  }
  co_return ExitCode::Success;
}

}  // namespace

Outcome history(Context& context) {
  const app::CommandSettings& settings = context.settings;
  HistoryReport report{.since = settings.since || !settings.nodes.empty() ? settings.since : 24h,
                       .nodes = settings.nodes,
                       .namespace_name = context.given_namespace()};
  const auto listed =
      co_await kube::list_objects(context.client, {.path = std::string(store::evacuations_path)}, [&](JsonView object) {
        Evacuation each = store::decode_evacuation(object);
        if ((settings.nodes.empty() || std::ranges::count(settings.nodes, each.node) > 0) &&
            (!report.since || each.latest() >= context.client.now() - *report.since) &&
            (report.namespace_name.empty() || keep_only_hurt_in(each, report.namespace_name))) {
          report.evacuations.push_back(std::move(each));
        }
      });
  if (!listed && listed.error().code == 403) {
    co_return co_await print_workload_events(context);
  }
  CO_RETURN_IF_ERROR_WHILE("listing the Evacuations", kube::ignore_not_found(listed));
  report.is_kept = listed.has_value();
  std::ranges::sort(report.evacuations, {},
                    [](const Evacuation& each) { return std::pair(each.history.began(), each.node); });
  if (settings.format == app::Format::Json) {
    context.terminal.print_json(history_json(report));
  } else {
    context.terminal.print(history_lines(report, settings.format));
  }
  co_return ExitCode::Success;
}

}  // namespace lifeboat::cli
