#include <algorithm>

#include "cli/context.hpp"
#include "cli/history/history_view.hpp"
#include "kube/paging.hpp"
#include "kube/requests.hpp"
#include "store/custom_resources.hpp"

namespace lifeboat::cli {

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
