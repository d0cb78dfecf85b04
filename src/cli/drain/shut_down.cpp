#include "cli/drain/shut_down.hpp"

#include "cli/drain/leaving_taints.hpp"
#include "core/base/text.hpp"
#include "engine/pods/detached_pods.hpp"
#include "engine/pods/placeholder_sweep.hpp"
#include "store/node_patch.hpp"

namespace lifeboat::cli {
namespace {

constexpr Duration time_to_wind_up = 10s;

Task<Result<std::vector<std::string>>> leave_node(Context& context, EvacuatorId self, std::string name) {
  auto given = co_await engine::give_pods_back(context.client, context.effects, name);
  // If this fails, the next evacuator only waits some seconds longer.
  co_await change_node(context.client, name, [&](const Node& node) {
    Node wanted = node;
    if (node.claim() != nullptr && node.claim()->evacuator.is(self)) {
      wanted.record->claim->has_left = true;
    }
    return store::patch_marks(node, wanted);
  });
  if (context.policy.rules.make_room) {
    if (const auto removed = co_await engine::remove_placeholders(context.client, context.effects, name); !removed) {
      context.exit_message.push_back(prose(fmt::format(
          "Node {} may still have placeholders ({}). Undoing deletes them.", name, removed.error().text())));
    }
  }
  co_return given ? Result<std::vector<std::string>>(std::move(*given)) : fail("{}", given.error().text());
}

}  // namespace

Task<> shut_down(Context& context, UnfinishedDrains drains) {
  Loop& loop = context.client.loop();
  const Instant give_up = loop.now() + time_to_wind_up;
  const auto say = [&](std::string text) { context.exit_message.push_back(prose(std::move(text))); };
  LeavingTaints taints(context);
  for (const std::string& name : drains.tainted_nodes) {
    taints.remove(name);
  }
  for (const std::string& name : drains.own_nodes) {
    const Duration left = std::chrono::ceil<Duration>(give_up - loop.now());
    const auto given =
        (co_await within(loop, left, leave_node(context, drains.self, name))).value_or(fail("no answer in time"));
    if (!given) {
      say(fmt::format("Pods of node {} may still be detached from their ReplicaSets ({}). Undoing gives them back.",
                      name, given.error().message));
    } else if (!given->empty()) {
      say("Given back to their ReplicaSets: " + join(*given, ", "));
    }
  }
  while (!taints.is_at_rest() && loop.now() < give_up) {
    co_await loop.sleep(20ms);
  }
  if (!taints.is_at_rest()) {
    say(fmt::format("Some nodes still have the taint {}. A controller takes it off, and so does restoring them.",
                    leaving_taint_key));
  }
  if (!drains.others_detached_pods.empty()) {
    say("Detached from their ReplicaSets until they are replaced: " + join(drains.others_detached_pods, ", "));
  }
}

}  // namespace lifeboat::cli
