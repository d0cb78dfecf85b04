
#include "cli/context.hpp"
#include "core/stages/marks.hpp"
#include "engine/pods/leave_by_annotator.hpp"
#include "engine/pods/sweeps.hpp"
#include "store/node_patch.hpp"
#include "store/objects.hpp"

namespace lifeboat::cli {
namespace {

Result<Node> node_in(const Result<json::value>& reply) {
  return reply ? Result<Node>(store::decode_node(JsonView(*reply))) : std::unexpected(reply.error());
}

}  // namespace

Task<Result<Node>> withdraw_notices(kube::Client& client, engine::Effects& effects, Node node, Withdrawal withdraw) {
  if (!effects.permit("withdraw the notices", {{"node_name", node.name}})) {
    withdraw(node, client.now());
    co_return node;
  }
  co_return node_in(co_await change_node(client, node.name, [&](const Node& stored) {
    Node wanted = stored;
    withdraw(wanted, client.now());
    return store::patch_marks(stored, wanted);
  }));
}

bool has_leave_by_to_take_back(const Node& node) {
  return node.record && node.record->has_annotated_pods && !node.is_being_drained();
}

Task<Result<>> take_back_leave_by(kube::Client& client, engine::Effects& effects, std::vector<const Node*> nodes) {
  std::erase_if(nodes, [](const Node* each) { return !has_leave_by_to_take_back(*each); });
  const std::vector<std::string> names = collect(nodes, &Node::name);
  if (const auto taken = co_await engine::remove_leave_by(client, effects, {names.begin(), names.end()});
      !taken && !taken.error().is_refusal()) {
    co_return fail("taking leave-by off the pods of {}: {}", name_nodes(names), taken.error().text());
  }
  co_return {};
}

// The uncordon comes last, so that no pod arrives on a node that still says that it is drained.
Task<Result<Node>> undo_marks(kube::Client& client, engine::Effects& effects, Node node, bool keeps_settling) {
  if (!effects.permit("undo the marks", {{"node_name", node.name}})) {
    undo_unheld_marks(node);
    co_return node;
  }
  bool conditions_tried = false;
  co_return node_in(co_await change_node(client, node.name, [&](const Node& stored) {
    Node wanted = stored;
    undo_unheld_marks(wanted, keeps_settling ? std::optional(client.now()) : std::nullopt);
    auto conditions = store::patch_conditions(stored, wanted);
    return conditions && !std::exchange(conditions_tried, true) ? conditions : store::patch_marks(stored, wanted);
  }));
}

}  // namespace lifeboat::cli
