#include "cli/context.hpp"
#include "cli/restore/restoring.hpp"
#include "core/base/text.hpp"
#include "core/maintenance/maintenance.hpp"
#include "core/pods/room.hpp"
#include "core/repair/decision.hpp"
#include "core/report/events.hpp"
#include "core/report/summary.hpp"
#include "core/stages/marks.hpp"
#include "engine/pods/detached_pods.hpp"
#include "engine/pods/placeholder_sweep.hpp"
#include "store/node_patch.hpp"
#include "store/objects.hpp"

namespace lifeboat::cli {
namespace {

void withdraw_all(Node& node, Time now) {
  withdraw_manual_notices(node, now);
  withdraw_repair(node, now);
  withdraw_visits(node, now);
}

Line result_line(const Node& before, const Node& after, bool is_real, Time now) {
  const bool withdrawn = find_manual_notice(before) != nullptr;
  std::string text = withdrawn ? "the Manual notice is withdrawn" : "it has no Manual notice";
  if (!after.unschedulable && (withdrawn || before.record || before.episode || before.visits != after.visits)) {
    return prose(fmt::format("node/{} {}", after.name, is_real ? "restored" : "would be restored"), 0, Style::Green);
  }
  if (withdrawn && !is_real) {
    text = "the Manual notice would be withdrawn";
  }
  Node unchanged = after;
  if (const std::string why = withdraw_repair(unchanged, now) + withdraw_visits(unchanged, now); !why.empty()) {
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

Task<Result<>> restore_node(Context& context, engine::Reporter& reporter, Node before) {
  kube::Client& client = context.client;
  const bool is_real = context.effects.permit_silently();
  const auto withdrawn = co_await withdraw_notices(client, before, withdraw_all, is_real);
  if (!withdrawn) {
    co_return std::unexpected(withdrawn.error());
  }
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
  const auto after = co_await undo_marks(client, *withdrawn, is_real);
  if (!after) {
    co_return std::unexpected(after.error());
  }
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
  if (!nodes) {
    co_return std::unexpected(nodes.error());
  }
  engine::Reporter reporter(context.client, context.log, {.component = "lifeboat"}, true);
  std::vector<std::string> failures;
  for (const Node& node : *nodes) {
    if (const auto restored = co_await restore_node(context, reporter, node); !restored) {
      failures.push_back(restored.error().message);
    }
  }
  co_await reporter.flush();
  co_return failures.empty() ? Result<ExitCode>(ExitCode::Success) : fail("{}", join(failures, "; "));
}

}  // namespace lifeboat::cli
