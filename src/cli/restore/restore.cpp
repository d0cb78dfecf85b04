#include <algorithm>

#include "cli/context.hpp"
#include "core/base/text.hpp"
#include "core/pods/room.hpp"
#include "core/report/events.hpp"
#include "core/report/summary.hpp"
#include "engine/pods/sweeps.hpp"

namespace lifeboat::cli {
namespace {

void withdraw_all(const std::string& reason, Node& node, Time now) {
  withdraw_manual_notices(node, now);
  withdraw_operations(node, now);
  if (node.record && node.record->history.began() && !reason.empty()) {
    node.record->history.restore_reason = reason;
  }
}

Line result_line(const Node& before, const Node& after, bool is_real, Time now) {
  const bool withdrawn = find_manual_notice(before) != nullptr;
  std::string text = withdrawn ? "the Manual notice is withdrawn" : "it has no Manual notice";
  if (!after.unschedulable && (withdrawn || before.record || before.operations != after.operations)) {
    return prose(fmt::format("node/{} {}", after.name, is_real ? "restored" : "would be restored"), 0, Style::Green);
  }
  if (withdrawn && !is_real) {
    text = "the Manual notice would be withdrawn";
  }
  Node unchanged = after;
  if (const std::string why = withdraw_operations(unchanged, now); !why.empty()) {
    text += ". It stays cordoned, as " + why;
  } else if (const Summary summary = summarize(after, now); after.record && after.record->stage != Stage::Restore) {
    text += fmt::format(". It stays cordoned for {}", summary.cause != nullptr
                                                          ? fmt::format("its {} notice", name_of(summary.cause->kind))
                                                          : "a notice that this release cannot read");
  } else if (after.unschedulable) {
    text += ". Its cordon is someone else's, and stays: kubectl uncordon removes it";
  }
  return prose(fmt::format("node/{}: {}", after.name, text), 0, after.unschedulable ? Style::Yellow : Style::Plain);
}

Task<Result<>> restore_node(Context& context, engine::Reporter& reporter, Node before, std::string reason) {
  kube::Client& client = context.client;
  const bool is_real = context.effects.permit("restore nodes");
  const auto withdrawn =
      co_await withdraw_notices(client, context.effects, before, std::bind_front(withdraw_all, reason));
  CO_RETURN_IF_ERROR(withdrawn);
  // Before the uncordon: a replacement that then finds room here could be the one that its ReplicaSet keeps.
  Result<> pods_are_back;
  if (!withdrawn->is_being_drained()) {
    if (const auto given = co_await engine::give_pods_back(client, context.effects, before.name); !given) {
      pods_are_back =
          fail("giving the pods of node {} back to their ReplicaSets: {}", before.name, given.error().text());
    }
  }
  if (!may_have_placeholders(*withdrawn)) {
    if (const auto removed = co_await engine::remove_placeholders(client, context.effects, before.name); !removed) {
      context.log.warn("Cannot delete the node's placeholders", {{"error", removed.error().text()}});
    }
  }
  // The Maintenance's next node has to wait for this one's workloads.
  const bool keeps_settling = std::ranges::any_of(before.maintenances(), &Operation::holds_node);
  const auto after = co_await undo_marks(client, context.effects, *withdrawn, keeps_settling);
  CO_RETURN_IF_ERROR(after);
  for (const KubeEvent& kube_event : is_real ? change_events(before, *after) : std::vector<KubeEvent>{}) {
    if (kube_event.reason != "NodeUnhealthy") {  // That is the controller's to say.
      reporter.emit_event(context.log, *after, kube_event);
    }
  }
  context.terminal.print({result_line(before, *after, is_real, client.now())});
  co_return pods_are_back;
}

}  // namespace

Outcome restore(Context& context) {
  const auto nodes = co_await chosen_nodes(context);
  CO_RETURN_IF_ERROR(nodes);
  engine::Reporter reporter(context.client, context.log, {.component = "lifeboat"}, true);
  const std::string reason = co_await stated_reason(context);
  std::vector<std::string> failures;
  for (const Node& node : *nodes) {
    if (const auto restored = co_await restore_node(context, reporter, node, reason); !restored) {
      failures.push_back(restored.error().message);
    }
  }
  co_await reporter.flush();
  co_return failures.empty() ? Result<ExitCode>(ExitCode::Success) : fail("{}", join(failures, "; "));
}

}  // namespace lifeboat::cli
