#include "providers/step_objects/step_object.hpp"

#include "store/objects.hpp"

namespace lifeboat::providers {
namespace {

constexpr std::string_view node_key = "lifeboat.sh/node";
constexpr std::string_view node_uid_key = "lifeboat.sh/node-uid";

}  // namespace

StepObject decode_step_object(JsonView object, std::string_view kind) {
  const JsonView metadata = object["metadata"];
  const JsonView annotations = metadata["annotations"];
  return kube::with_metadata(object,
                             StepObject{.attempt = metadata["labels"][attempt_label].text(),
                                        .node_name = annotations[node_key].text(),
                                        .node_uid = annotations[node_uid_key].text(),
                                        .holder = annotations[store::held_by_key].text(),
                                        .state = {.what = fmt::format("{} {}/{}", kind, metadata["namespace"].text(),
                                                                      metadata["name"].text())}});
}

json::object step_object_metadata(const Node& node, const std::string& name, const std::string& holder) {
  json::object metadata{{"name", name}};
  metadata["labels"].emplace_object()[attempt_label] = attempt_of(node);
  metadata["annotations"] = json::object{{node_key, node.name}, {node_uid_key, node.uid}, {store::held_by_key, holder}};
  return metadata;
}

StepObjectAction next_step_object_action(const StepObject& step_object, const Node* node, RequeueClock& clock) {
  using enum StepObjectState::Phase;
  const bool has_node = node != nullptr && node->uid == step_object.node_uid;
  if (step_object.is_deleted || (has_node && node->unreadable_repair)) {
    return StepObjectAction::Keep;
  }
  const bool is_current = has_node && attempt_of(*node) == step_object.attempt;
  const StepObjectState::Phase phase = step_object.state.phase;
  if (!step_object.lasts_until_recovery) {
    // A pod that has yet to start would do so when its node is back, and in use again.
    return is_current || phase == Succeeded || phase == Failed ? StepObjectAction::Keep : StepObjectAction::Delete;
  }
  if (!has_node) {
    return step_object.outlives_its_node && phase == Running ? StepObjectAction::Keep : StepObjectAction::Delete;
  }
  const Operation* repair = node->repair();
  if (active_repair_notice(*node) == nullptr || repair == nullptr) {
    return is_current ? StepObjectAction::Keep : StepObjectAction::Delete;
  }
  const bool is_over = !is_current || (repair->step && repair->step->is_taken && repair->until &&
                                       clock.reached_or_requeue(*repair->until));
  return is_over && phase != Succeeded && !step_object.is_marked_timed_out ? StepObjectAction::MarkTimedOut
                                                                           : StepObjectAction::Keep;
}

}  // namespace lifeboat::providers
