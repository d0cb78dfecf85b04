#include <algorithm>

#include "cli/context.hpp"
#include "core/base/text.hpp"
#include "core/notices/fencing.hpp"
#include "core/pods/room.hpp"
#include "core/report/events.hpp"
#include "core/report/summary.hpp"
#include "engine/pods/sweeps.hpp"
#include "runtime/parallel.hpp"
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

// Before the uncordon: a replacement that then finds room here could be the one that its ReplicaSet keeps. Each of
// these takes a list of the cluster's pods, so it is done for all nodes at once.
Task<Result<>> clear_pods_of(Context& context, std::vector<const Node*> withdrawn) {
  std::set<std::string> undrained;
  std::set<std::string> needing_no_room;
  for (const Node* node : withdrawn) {
    if (!node->is_being_drained()) {
      undrained.insert(node->name);
    }
    if (!may_have_placeholders(*node)) {
      needing_no_room.insert(node->name);
    }
  }
  Result<> pods_are_back;
  if (!undrained.empty()) {
    if (const auto given = co_await engine::give_pods_back(context.client, context.effects, undrained); !given) {
      pods_are_back = fail("giving the pods of {} back to their ReplicaSets: {}",
                           name_nodes({undrained.begin(), undrained.end()}), given.error().text());
    }
  }
  if (!needing_no_room.empty()) {
    if (const auto removed = co_await engine::remove_placeholders(context.client, context.effects, needing_no_room);
        !removed) {
      context.log.warn("Cannot delete the node's placeholders", {{"error", removed.error().text()}});
    }
  }
  co_return pods_are_back;
}

Task<Result<Line>> finish_restoring(Context& context, engine::Reporter& reporter, const Node& before,
                                    const Result<Node>& withdrawn) {
  CO_RETURN_IF_ERROR(withdrawn);
  kube::Client& client = context.client;
  const bool is_real = context.effects.permit("restore nodes");
  // The Maintenance's next node has to wait for this one's workloads.
  const bool keeps_settling = std::ranges::any_of(before.maintenances(), &Operation::holds_node);
  const auto after = co_await undo_marks(client, context.effects, *withdrawn, keeps_settling);
  CO_RETURN_IF_ERROR(after);
  for (const KubeEvent& kube_event : is_real ? change_events(before, *after) : std::vector<KubeEvent>{}) {
    if (kube_event.reason != "NodeUnhealthy") {  // That is the controller's to say.
      reporter.emit_event(context.log, *after, kube_event);
    }
  }
  co_return result_line(before, *after, is_real, client.now());
}

// Returns what has failed.
Task<std::vector<std::string>> restore_nodes(Context& context, engine::Reporter& reporter,
                                             const std::vector<Node>& nodes) {
  Loop& loop = context.client.loop();
  const Withdrawal withdraw = std::bind_front(withdraw_all, co_await stated_reason(context));
  auto withdrawn = co_await map_in_parallel(loop, nodes.size(), [&](std::size_t index) {
    return withdraw_notices(context.client, context.effects, nodes[index], withdraw);
  });
  std::vector<const Node*> ended;
  for (const Result<Node>& each : withdrawn) {
    if (each) {
      ended.push_back(&*each);
    }
  }
  std::vector<std::string> failures;
  if (const auto cleared = co_await clear_pods_of(context, ended); !cleared) {
    failures.push_back(cleared.error().message);
  }
  if (const auto taken = co_await take_back_leave_by(context.client, context.effects, ended); !taken) {
    std::ranges::replace_if(
        withdrawn, [](const Result<Node>& each) { return each && has_leave_by_to_take_back(*each); },
        Result<Node>(std::unexpected(taken.error())));
  }
  const auto lines = co_await map_in_parallel(loop, nodes.size(), [&](std::size_t index) {
    return finish_restoring(context, reporter, nodes[index], withdrawn[index]);
  });
  for (const Result<Line>& line : lines) {
    if (line) {
      context.terminal.print({*line});
    } else if (std::ranges::count(failures, line.error().message) == 0) {
      failures.push_back(line.error().message);
    }
  }
  co_return failures;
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
  std::vector<std::string> failures = co_await restore_nodes(context, reporter, *nodes);
  for (const auto& [maintenance, name] : gone) {
    if (const auto skipped = co_await skip_gone_node(context, maintenance, name); !skipped) {
      failures.push_back(skipped.error().message);
    }
  }
  co_await reporter.flush(longest_wait_for_events);
  co_return failures.empty() ? Result<ExitCode>(ExitCode::Success) : fail("{}", join(failures, "; "));
}

}  // namespace lifeboat::cli
