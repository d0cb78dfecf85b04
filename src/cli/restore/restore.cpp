#include <algorithm>

#include "cli/context.hpp"
#include "core/base/text.hpp"
#include "core/notices/fencing.hpp"
#include "core/pods/room.hpp"
#include "core/report/events.hpp"
#include "core/report/summary.hpp"
#include "engine/pods/sweeps.hpp"
#include "store/custom_resources.hpp"

namespace lifeboat::cli {
namespace {

void withdraw_all(const std::string& reason, Node& node, Time now) {
  withdraw_manual_notices(node, now);
  withdraw_operations(node, now);
  for (Notice& notice : node.notices) {
    end_fence_if_rebooted(notice, node, now);
  }
  if (node.record && node.record->history.began() && !reason.empty()) {
    node.record->history.restore_reason = reason;
  }
}

Line result_line(const Node& before, const Node& after, bool is_real, Time now) {
  const bool withdrawn = find_manual_notice(before) != nullptr;
  std::string text = withdrawn ? "the Manual notice is withdrawn" : "it has no Manual notice";
  if (!after.unschedulable && (withdrawn || before.record || before.operations != after.operations)) {
    const Operation* skipped =
        find_pointer(before.maintenances(), [](const Operation& each) { return each.phase != Operation::Phase::Done; });
    return prose(
        fmt::format("node/{} {}{}", after.name, is_real ? "restored" : "would be restored",
                    skipped != nullptr ? fmt::format(", and Maintenance {} skips it", skipped->spec_name) : ""),
        0, Style::Green);
  }
  if (withdrawn && !is_real) {
    text = "the Manual notice would be withdrawn";
  }
  Node unchanged = after;
  if (after.is_fenced()) {
    text += ". It has been fenced, so it takes no pod until it is Ready on a new boot";
  } else if (const std::string why = withdraw_operations(unchanged, now); !why.empty()) {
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

Task<Result<>> skip_gone_node(Context& context, Maintenance maintenance, std::string node_name) {
  constexpr int max_conflicts = 10;
  const bool is_real = context.effects.permit("skip a node that is gone");
  for (int conflicts = 0; is_real; ++conflicts) {
    auto reply = co_await context.client.call(store::skip_gone_node(maintenance, node_name, context.client.now()));
    if (reply) {
      break;
    }
    if (reply.error().code == 409 && conflicts < max_conflicts) {
      reply = co_await context.client.call({.path = fmt::format("{}/{}", store::maintenances_path, maintenance.name)});
    }
    CO_RETURN_IF_ERROR_WHILE("updating Maintenance " + maintenance.name, reply);
    maintenance = store::decode_maintenance(JsonView(*reply));
  }
  context.terminal.print({prose(fmt::format("node/{} is gone, and Maintenance {} {} it", node_name, maintenance.name,
                                            is_real ? "skips" : "would skip"))});
  co_return {};
}

}  // namespace

Outcome restore(Context& context) {
  const auto gone = co_await find_gone_nodes(context);
  std::set<std::string> gone_names;
  std::ranges::for_each(gone, [&](const auto& each) { gone_names.insert(each.second); });
  const auto nodes = co_await chosen_nodes(context, gone_names);
  CO_RETURN_IF_ERROR(nodes);
  engine::Reporter reporter(context.client, context.log, {.component = "lifeboat"}, true);
  const std::string reason = co_await stated_reason(context);
  std::vector<std::string> failures;
  for (const Node& node : *nodes) {
    if (const auto restored = co_await restore_node(context, reporter, node, reason); !restored) {
      failures.push_back(restored.error().message);
    }
  }
  for (const auto& [maintenance, name] : gone) {
    if (const auto skipped = co_await skip_gone_node(context, maintenance, name); !skipped) {
      failures.push_back(skipped.error().message);
    }
  }
  co_await reporter.flush();
  co_return failures.empty() ? Result<ExitCode>(ExitCode::Success) : fail("{}", join(failures, "; "));
}

}  // namespace lifeboat::cli
