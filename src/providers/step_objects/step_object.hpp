#pragma once

#include <string>

#include "core/repair/decision.hpp"
#include "runtime/json.hpp"

// Some steps are taken by making an object: a Job, or a request to another remediator. Each is labelled with its
// attempt, so that it is made once, and so that any leader can tell what it is for and when it is no longer wanted.
namespace lifeboat::providers {

constexpr std::string_view attempt_label = "lifeboat.sh/attempt";

struct StepObject {
  std::string namespace_name;
  std::string name;
  std::string uid;
  std::string resource_version;
  std::string attempt;
  std::string node_name;
  std::string node_uid;
  std::string holder;  // The controller that made it.
  StepObjectState state;
  bool is_deleted = false;
  bool lasts_until_recovery = false;  // Otherwise it is wanted only for its own step, and kept once it has finished.
  bool is_marked_timed_out = false;
  bool outlives_its_node = false;
};

// What every kind has in common.
StepObject decode_step_object(JsonView object, std::string_view kind);
json::object step_object_metadata(const Node& node, const std::string& name, const std::string& holder);

enum class StepObjectAction : std::uint8_t { Keep, MarkTimedOut, Delete };

// `node` is null if there is none of that name.
StepObjectAction next_step_object_action(const StepObject& step_object, const Node* node, RequeueClock& clock);

}  // namespace lifeboat::providers
