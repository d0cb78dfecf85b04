#include "providers/errands/errand.hpp"

#include "store/objects.hpp"

namespace lifeboat::providers {
namespace {

constexpr std::string_view node_key = "lifeboat.sh/node";
constexpr std::string_view node_uid_key = "lifeboat.sh/node-uid";

}  // namespace

Errand decode_errand(JsonView object, std::string_view kind) {
  const JsonView metadata = object["metadata"];
  const JsonView annotations = metadata["annotations"];
  return {.namespace_name = metadata["namespace"].text(),
          .name = metadata["name"].text(),
          .uid = metadata["uid"].text(),
          .resource_version = metadata["resourceVersion"].text(),
          .attempt = metadata["labels"][attempt_label].text(),
          .node_name = annotations[node_key].text(),
          .node_uid = annotations[node_uid_key].text(),
          .holder = annotations[store::held_by_key].text(),
          .state = {.what = fmt::format("{} {}/{}", kind, metadata["namespace"].text(), metadata["name"].text())},
          .is_deleted = metadata["deletionTimestamp"].exists()};
}

json::object errand_metadata(const Node& node, const std::string& name, const std::string& holder) {
  json::object metadata{{"name", name}};
  metadata["labels"].emplace_object()[attempt_label] = attempt_of(node);
  metadata["annotations"] = json::object{{node_key, node.name}, {node_uid_key, node.uid}, {store::held_by_key, holder}};
  return metadata;
}

ErrandMove next_errand_move(const Errand& errand, const Node* node, Moment& moment) {
  using enum ErrandState::Phase;
  const bool has_node = node != nullptr && node->uid == errand.node_uid;
  if (errand.is_deleted || (has_node && node->unreadable_episode)) {
    return ErrandMove::Keep;
  }
  const bool is_current = has_node && attempt_of(*node) == errand.attempt;
  const ErrandState::Phase phase = errand.state.phase;
  if (!errand.lasts_until_recovery) {
    // A pod that has yet to start would do so when its node is back, and in use again.
    return is_current || phase == Succeeded || phase == Failed ? ErrandMove::Keep : ErrandMove::Delete;
  }
  if (!has_node) {
    return errand.outlives_its_node && phase == Running ? ErrandMove::Keep : ErrandMove::Delete;
  }
  if (active_repair_notice(*node) == nullptr || !node->episode) {
    return is_current ? ErrandMove::Keep : ErrandMove::Delete;
  }
  const bool is_over = !is_current || (node->episode->step_taken && node->episode->step_until &&
                                       moment.has_reached(*node->episode->step_until));
  return is_over && phase != Succeeded && !errand.is_marked_timed_out ? ErrandMove::MarkTimedOut : ErrandMove::Keep;
}

}  // namespace lifeboat::providers
