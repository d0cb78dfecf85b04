#pragma once

#include "core/model/evacuator_id.hpp"
#include "core/model/settling.hpp"
#include "core/model/step.hpp"

// A repair and a node's maintenance are the same thing: the node is admitted, drained, taken through steps, verified
// and released. An Operation is one node's progress through that. It is stored on the Node, so that any leader can
// carry it on. docs/notices.md describes each field as it is stored.
namespace lifeboat {

// One try at a step. It is stored before the provider is called, and marked as taken afterwards.
struct StepAttempt {
  StepKind kind = StepKind::Replace;
  std::string name;
  Time began;
  std::string boot_id;  // The node's at `began`. Another one shows that it has rebooted.
  bool is_taken = false;
  std::optional<Time> taken_at;
  bool is_first = false;  // No earlier step has acted on the machine.

  [[nodiscard]] const StepTraits& traits() const { return traits_of(kind); }
  bool operator==(const StepAttempt&) const = default;
};

// Why a repair is due. It lasts from the first bad condition until the node has been healthy for stablePeriod.
struct UnhealthyPeriod {
  std::string condition;
  std::optional<Time> seen;  // When a controller first saw the condition.
  std::string machine;       // The Ownership::identity of the machine that became unhealthy.
  std::optional<Time> healthy_since;
  bool is_short_circuited = false;  // So many nodes are unhealthy that none is repaired.
  std::optional<Time> grace_from;   // The toleration runs once more from this time.
  bool is_withdrawn = false;        // A person has restored the node.

  bool operator==(const UnhealthyPeriod&) const = default;
};

constexpr std::size_t max_steps_remembered = 16;
constexpr std::size_t max_system_pods = 128;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): few nodes have one, so the fields go by subject.
struct Operation {
  enum class Kind : std::uint8_t { Repair, Maintenance };
  enum class Phase : std::uint8_t {
    Pending,    // A repair that is not due, is held, or has been released.
    Draining,   // It includes the wait for a drain slot, and for the first step's admission.
    Stepping,   // A step is stored, or its Job is running.
    Returning,  // The step has been taken, and the node has yet to be verified.
    Settling,   // The node is released, and its workloads have yet to be Ready.
    Held,       // The last step is Cordon or Drain, so the node stays as it is.
    Done,
    Failed,  // For a repair: it is out of steps.
  };

  Kind kind = Kind::Repair;
  std::string uid;        // The Maintenance's. Empty for a repair, of which a node has only one.
  std::string spec_name;  // The name of the RepairPolicy or the Maintenance.
  std::optional<EvacuatorId> controller;
  Phase phase = Phase::Pending;
  Time began;
  std::optional<Time> until;  // The phase times out then.
  std::optional<StepAttempt> step;
  std::size_t steps_used = 0;  // Taken or skipped.
  bool is_touched = false;     // Some step has acted on the machine.

  std::vector<std::string> steps_taken;  // Their names, for people.
  // The static and DaemonSet pods that were Ready before the first step. The node is back only when they are.
  std::vector<std::string> system_pods;
  std::optional<Time> back_since;  // The node has been Ready on its new boot.
  std::string waiting_for;         // For people.
  bool is_reported = false;        // A person has been told that it has failed, or is out of steps.
  UnhealthyPeriod unhealthy;

  // The rest is for a Maintenance. The steps are only names, since a node can write its own annotations.
  std::vector<std::string> steps_left;
  std::optional<Time> cause;  // Since when the condition in `when` has held.
  std::string reason;         // Who asked for it, and why.
  std::string scaling_group;  // Of its instance, which no longer names that once it is terminated.
  bool only_cordons = false;
  bool only_reboots = false;
  bool force = false;
  bool makes_room = false;
  std::optional<bool> replaces_first;
  bool surges = false;        // The Machine is deleted first, and the node is drained once its replacement is Ready.
  bool was_cordoned = false;  // Before it began.
  std::size_t max_unavailable = 0;
  Duration return_timeout{};
  std::optional<Time> ended;
  std::string failure;
  bool stays_cordoned = false;           // After a failure.
  bool is_skipped = false;               // A person has restored the node.
  bool wants_retry = false;              // A person has asked for its steps to be run again.
  std::optional<Time> registered_again;  // It was carried over to a new Node object of the same machine.

  std::string stored;  // The annotation as it was read, so that unknown fields survive a rewrite.

  [[nodiscard]] bool is_repair() const { return kind == Kind::Repair; }
  [[nodiscard]] bool is_under_way() const { return phase > Phase::Pending && phase < Phase::Done; }
  [[nodiscard]] bool is_at_steps() const { return phase == Phase::Stepping || phase == Phase::Returning; }
  [[nodiscard]] bool holds_node() const { return is_under_way() ? phase != Phase::Settling : stays_cordoned; }
  [[nodiscard]] bool has_taken(bool StepTraits::* trait) const {
    return step && step->is_taken && step->traits().*trait;
  }

  [[nodiscard]] bool has_given_up_drain() const { return phase == Phase::Failed && ended && !step && !stays_cordoned; }
  [[nodiscard]] bool awaits_surge() const { return surges && only_cordons && step && holds_node(); }
  void forget_step(Phase next) {
    phase = next;
    step.reset();
    until.reset();
  }

  bool operator==(const Operation&) const = default;
};

constexpr auto operation_phase_names = std::to_array<std::string_view>(
    {"Pending", "Draining", "Stepping", "Returning", "Settling", "Held", "Done", "Failed"});

// The value of the taint `leaving` on a node that waits for a Maintenance. No evacuator is needed to keep that taint.
constexpr std::string_view awaits_maintenance = "maintenance";

}  // namespace lifeboat
