// `lifeboat retry`. It only marks the node's operation: the controller admits the node again like any other.

#include "cli/context.hpp"
#include "core/operation/operation_change.hpp"
#include "store/node_patch.hpp"

namespace lifeboat::cli {
namespace {

// Returns the names of the specs that will run again.
Task<Result<std::vector<std::string>>> retry_node(Context& context, Node node, std::string reason) {
  std::vector<std::string> names = retry_operations(node, reason);
  if (names.empty() || !context.effects.permit("retry a node")) {
    co_return names;
  }
  CO_RETURN_IF_ERROR(co_await change_node(context.client, node.name, [&](const Node& stored) {
    Node wanted = stored;
    retry_operations(wanted, reason);
    return store::patch_marks(stored, wanted);
  }));
  co_return names;
}

}  // namespace

Outcome retry(Context& context) {
  if (const auto gone = co_await find_gone_nodes(context); !gone.empty()) {
    const auto& [maintenance, name] = gone.front();
    co_return fail("node {} is gone. Maintenance {} goes on with it if it registers again, or without it after: {}",
                   name, maintenance.name, context.command_line("restore", {name}));
  }
  const auto nodes = co_await chosen_nodes(context);
  CO_RETURN_IF_ERROR(nodes);
  const std::string reason = co_await stated_reason(context);
  std::vector<std::string> failures;
  bool has_retried = false;
  for (const Node& node : *nodes) {
    const auto names = co_await retry_node(context, node, reason);
    if (!names) {
      failures.push_back(names.error().message);
    } else if (!names->empty()) {
      has_retried = true;
      context.terminal.print(
          {prose(fmt::format("node/{} {} due again for {}", node.name, context.all_settings.dry_run ? "would be" : "is",
                             join(*names, " and ")))});
    } else if (!context.settings.nodes.empty()) {
      failures.push_back(fmt::format("node {} has no failed or skipped steps", node.name));
    }
  }
  if (!has_retried && failures.empty()) {
    co_return fail("none of those nodes has failed or skipped steps");
  }
  co_return failures.empty() ? Result<ExitCode>(ExitCode::Success) : fail("{}", join(failures, "; "));
}

}  // namespace lifeboat::cli
