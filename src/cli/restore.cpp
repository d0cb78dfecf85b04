#include "cli/context.hpp"
#include "core/base/text.hpp"
#include "core/report/summary.hpp"
#include "engine/detached_pods.hpp"
#include "engine/node_context.hpp"
#include "store/node_patch.hpp"
#include "store/objects.hpp"

namespace lifeboat::cli {
namespace {

// The notice ends first, or a controller would put back what is undone. The uncordon comes last, so that no pod
// arrives on a node that still says that it is drained.
std::optional<kube::Call> next_step(const Node& node, Time now, bool& conditions_tried) {
  Node wanted = node;
  withdraw_manual_notices(wanted, now);
  if (auto withdrawal = store::patch_marks(node, wanted)) {
    return withdrawal;
  }
  undo_unheld_marks(wanted);
  auto conditions = store::patch_conditions(node, wanted);
  return conditions && !std::exchange(conditions_tried, true) ? conditions : store::patch_marks(node, wanted);
}

Line verdict_on(const Node& before, const Node& after, const Context& context) {
  const bool withdrawn = find_manual_notice(before) != nullptr;
  std::string text = withdrawn ? "the Manual notice is withdrawn" : "it has no Manual notice";
  if (!after.unschedulable && (withdrawn || before.record)) {
    return prose(fmt::format("node/{} {}", after.name, context.dry_run ? "would be restored" : "restored"), 0,
                 Style::Green);
  }
  if (withdrawn && context.dry_run) {
    text = "the Manual notice would be withdrawn";
  }
  if (const Summary summary = summarize(after, context.policy); after.record) {
    text += fmt::format(". It stays cordoned for {}", summary.cause != nullptr
                                                          ? fmt::format("its {} notice", name_of(summary.cause->kind))
                                                          : "a notice that this release cannot read");
  } else if (after.unschedulable) {
    text += ". Its cordon is someone else's, and stays: kubectl uncordon removes it";
  }
  return prose(fmt::format("node/{}: {}", after.name, text), 0, after.unschedulable ? Style::Yellow : Style::Plain);
}

Task<Result<>> restore_node(Context& context, kube::EventRecorder& events, Node before) {
  kube::Client& client = context.client;
  Node after = before;
  if (context.dry_run) {
    withdraw_manual_notices(after, client.now());
    undo_unheld_marks(after);
  } else {
    bool conditions_tried = false;
    const auto changed = co_await change_node(
        client, before.name, [&](const Node& node) { return next_step(node, client.now(), conditions_tried); });
    if (!changed) {
      co_return std::unexpected(changed.error());
    }
    after = store::decode_node(JsonView(*changed));
    for (const Announcement& announcement : announce_changes(before, after)) {
      engine::announce_on_node(context.log, events, after.name, after.uid, announcement);
    }
  }
  if (!after.is_being_drained()) {
    if (const auto given = co_await engine::give_pods_back(client, after.name, context.dry_run); !given) {
      co_return fail("giving the pods of node {} back to their ReplicaSets: {}", after.name, given.error().text());
    }
  }
  context.terminal.print({verdict_on(before, after, context)});
  co_return {};
}

}  // namespace

Outcome restore(Context& context) {
  const auto nodes = co_await chosen_nodes(context);
  if (!nodes) {
    co_return std::unexpected(nodes.error());
  }
  kube::EventRecorder events(context.client, context.log, {.component = "lifeboat"}, !context.dry_run);
  std::vector<std::string> failures;
  for (const Node& node : *nodes) {
    if (const auto restored = co_await restore_node(context, events, node); !restored) {
      failures.push_back(restored.error().message);
    }
  }
  co_await events.flush();
  co_return failures.empty() ? Result<ExitCode>(ExitCode::Success) : fail("{}", join(failures, "; "));
}

}  // namespace lifeboat::cli
