#include "cli/context.hpp"
#include "core/base/text.hpp"
#include "core/report/announcements.hpp"
#include "core/report/summary.hpp"
#include "core/stages/marks.hpp"
#include "engine/detached_pods.hpp"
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
  if (auto conditions = store::patch_conditions(node, wanted); conditions && !conditions_tried) {
    conditions_tried = true;
    return conditions;
  }
  return store::patch_marks(node, wanted);
}

Line verdict_on(const Node& before, const Node& after, bool is_real, Time now) {
  const bool withdrawn = find_manual_notice(before) != nullptr;
  std::string text = withdrawn ? "the Manual notice is withdrawn" : "it has no Manual notice";
  if (!after.unschedulable && (withdrawn || before.record)) {
    return prose(fmt::format("node/{} {}", after.name, is_real ? "restored" : "would be restored"), 0, Style::Green);
  }
  if (withdrawn && !is_real) {
    text = "the Manual notice would be withdrawn";
  }
  if (const Summary summary = summarize(after, now); after.record && after.record->stage != Stage::Restore) {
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
  Node after = before;
  const bool is_real = context.effects.permit_silently();
  if (!is_real) {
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
      reporter.announce(context.log, after, announcement);
    }
  }
  if (!after.is_being_drained()) {
    if (const auto given = co_await engine::give_pods_back(client, context.effects, after.name); !given) {
      co_return fail("giving the pods of node {} back to their ReplicaSets: {}", after.name, given.error().text());
    }
  }
  context.terminal.print({verdict_on(before, after, is_real, client.now())});
  co_return {};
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
