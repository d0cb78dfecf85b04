#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/time.hpp"
#include "core/model/evacuator_id.hpp"
#include "core/model/step.hpp"

namespace lifeboat {

// One spell of bad health, from its first sign until the node has been healthy for a while. docs/notices.md describes
// each field as it is stored.
struct Episode {
  std::string policy;
  std::string condition;
  Time started;
  std::optional<Time> seen;  // By a controller. Release 0.1 does not say.
  std::string machine;       // As Ownership::identity: the one that fell sick.
  std::optional<Time> healthy_since;
  bool is_short_circuited = false;  // So many nodes are unhealthy that none is repaired.
  std::optional<Time> grace_from;   // Its toleration runs once more from then.
  bool is_withdrawn = false;        // A person has restored the node.
  std::size_t steps_used = 0;       // Of the policy's, whether taken or skipped.
  // The step under way. It is stored before the provider is called, and marked as taken afterwards.
  std::optional<StepKind> step;
  std::string action;
  std::optional<Time> step_began;
  bool step_taken = false;
  std::optional<Time> step_taken_at;
  std::optional<Time> step_until;  // It may be at work, or yet help, until then.
  std::string boot_id;
  std::optional<EvacuatorId> controller;  // Whose repair it is. Release 0.1 does not say.
  std::string stored;                     // As Notice::stored.

  bool operator==(const Episode&) const = default;
};

}  // namespace lifeboat
