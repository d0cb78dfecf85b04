#include "cli/drain/drain_job.hpp"
#include "core/base/text.hpp"
#include "core/stages/marks.hpp"
#include "engine/pods/sweeps.hpp"
#include "runtime/parallel.hpp"
#include "store/node_patch.hpp"

namespace lifeboat::cli {
namespace {

constexpr Duration time_to_wind_up = 10s;

// If this fails, the next evacuator only waits some seconds longer.
Task<bool> give_up_claim(Context& context, EvacuatorId self, std::string name) {
  const auto changed = co_await change_node(context.client, name, [&](const Node& node) {
    Node wanted = node;
    if (node.claim() != nullptr && node.claim()->evacuator.is(self)) {
      wanted.record->claim->has_left = true;
    }
    return store::patch_marks(node, wanted);
  });
  co_return changed.has_value();
}

Task<Result<std::vector<std::string>>> leave_nodes(Context& context, const UnfinishedDrains& drains) {
  const std::vector<std::string>& nodes = drains.own_nodes;
  const std::set names(nodes.begin(), nodes.end());
  auto given = co_await engine::give_pods_back(context.client, context.effects, names);
  co_await map_in_parallel(context.client.loop(), nodes.size(),
                           [&](std::size_t index) { return give_up_claim(context, drains.self, nodes[index]); });
  if (context.policy.rules.make_room) {
    if (const auto removed = co_await engine::remove_placeholders(context.client, context.effects, names); !removed) {
      context.exit_message.push_back(
          prose(fmt::format("There may still be placeholders for {} ({}). Undoing deletes them.", name_nodes(nodes),
                            removed.error().text())));
    }
  }
  co_return given ? Result<std::vector<std::string>>(std::move(*given)) : fail("{}", given.error().text());
}

Task<> take_out_of_line(Context& context, const UnfinishedDrains& drains, std::size_t& left, std::size_t index) {
  const auto changed = co_await change_node(context.client, drains.waiting_nodes[index], [&](const Node& node) {
    Node wanted = node;
    if (std::erase_if(wanted.notices, [&](const Notice& each) {
          return each.batch == drains.batch && each.action < Action::Drain;
        }) > 0) {
      mark_if_waiting(wanted, false);
    }
    return store::patch_marks(node, wanted);
  });
  left -= changed ? 1 : 0;
}

Task<bool> take_all_out_of_line(Context& context, const UnfinishedDrains& drains, std::size_t& left) {
  co_await for_each_index(context.client.loop(), left,
                          std::bind_front(take_out_of_line, std::ref(context), std::cref(drains), std::ref(left)));
  co_return left == 0;
}

}  // namespace

Task<> shut_down(Context& context, UnfinishedDrains drains) {
  Loop& loop = context.client.loop();

  const auto say = [&](std::string text) { context.exit_message.push_back(prose(std::move(text))); };
  std::size_t waiting = drains.waiting_nodes.size();
  co_await within(loop, time_to_wind_up + 50ms * std::ssize(drains.waiting_nodes),
                  take_all_out_of_line(context, drains, waiting));
  if (!drains.own_nodes.empty()) {
    const Duration limit = time_to_wind_up + 50ms * std::ssize(drains.own_nodes);
    const auto given = (co_await within(loop, limit, leave_nodes(context, drains))).value_or(fail("no answer in time"));
    if (!given) {
      say(fmt::format("Pods of {} may still be detached from their ReplicaSets ({}). Undoing gives them back.",
                      name_nodes(drains.own_nodes), given.error().message));
    } else if (!given->empty()) {
      say("Given back to their ReplicaSets: " + join(*given, ", "));
    }
  }
  if (waiting > 0) {
    say(count_of(waiting, "node") +
        " may still wait in line, for a controller to drain. Restoring them calls that off.");
  }
  if (!drains.others_detached_pods.empty()) {
    say("Detached from their ReplicaSets until they are replaced: " + join(drains.others_detached_pods, ", "));
  }
}

}  // namespace lifeboat::cli
