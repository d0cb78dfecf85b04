#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/enum_names.hpp"
#include "core/model/step.hpp"

namespace lifeboat {

// One node's way through one Maintenance. It is on the Node, so that any leader knows who has been done, however large
// the pool. docs/notices.md describes each field as it is stored.
struct Visit {
  enum class Phase : std::uint8_t { Draining, Stepping, Returning, Settling, Held, Done, Failed };

  std::string uid;  // The Maintenance's, as is the name.
  std::string maintenance;
  std::string controller;
  Phase phase = Phase::Draining;
  bool only_cordons = false;
  bool only_reboots = false;
  bool force = false;
  bool makes_room = false;
  bool replaces_first = false;
  Time began;
  Duration return_timeout{};
  // By name. What they do comes from the Maintenance alone, since a node can write this itself.
  std::vector<std::string> steps_left;

  // The latest step. It is stored before it is asked for, and marked as taken afterwards.
  std::optional<StepKind> step;
  std::string step_name;
  std::optional<Time> step_began;
  std::string boot_id;
  bool step_taken = false;
  bool is_touched = false;    // By this step or an earlier one.
  std::optional<Time> until;  // Then the phase has failed.

  std::optional<Time> cause;  // Since when the condition that called for it has held.
  std::optional<Time> ended;
  std::string failure;
  bool stays_cordoned = false;
  bool is_skipped = false;  // A person has restored the node.
  std::string stored;       // As Notice::stored.

  [[nodiscard]] bool is_under_way() const { return phase < Phase::Done; }
  [[nodiscard]] bool is_at_steps() const { return phase == Phase::Stepping || phase == Phase::Returning; }
  [[nodiscard]] bool holds_node() const { return is_under_way() ? phase != Phase::Settling : stays_cordoned; }
  bool operator==(const Visit&) const = default;
};

constexpr auto visit_phase_names =
    std::to_array<std::string_view>({"Draining", "Stepping", "Returning", "Settling", "Held", "Done", "Failed"});

// The value of the taint `leaving` on a node that waits for a Maintenance. No evacuator is needed to keep it.
constexpr std::string_view awaits_maintenance = "maintenance";

}  // namespace lifeboat
