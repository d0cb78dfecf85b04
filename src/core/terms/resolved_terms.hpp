#pragma once

#include <optional>
#include <vector>

#include "core/model/constraints.hpp"
#include "core/model/drain_state.hpp"
#include "core/model/node.hpp"
#include "core/model/policy.hpp"
#include "core/pods/handling.hpp"
#include "core/pods/window.hpp"

// A node can have several notices, settled at different times and by different processes, and it gets one evacuation.
// What is stored holds. A new notice is settled by this process's flags, and can only tighten the terms; one that has
// ended no longer counts.
namespace lifeboat {

struct ResolvedTerms {
  Terms terms;
  std::vector<Notice> causes;  // The notices of terms.causes.
  // The strongest action that has been taken for a notice that still stands. Marks are undone by this, and not by the
  // terms, so that a restart with milder flags does not uncordon a doomed node.
  Action held = Action::None;
  // The earliest deadline that is known, that may pass budgets, and that is known or assumed.
  std::optional<Time> known_deadline;
  std::optional<Time> forcing_deadline;
  std::optional<Time> soonest_end;
  // Set if a drain is called for, and waits to be admitted.
  std::optional<Rank> waiting;
  bool is_paused = false;  // No pod is to be moved, and no machine let go.
  bool has_cloud_deadline = false;
  bool ignores_pause = false;  // A person has asked for this node to be drained all the same.
  Duration settle_timeout{};
  bool is_urgent = false;                // Its deadline is near.
  bool is_replace_first_stated = false;  // A person has asked for it, so it does not give way to a lack of room.

  [[nodiscard]] bool drains() const { return terms.action == Action::Drain; }
};

struct TermsInput {
  bool admitted = true;      // If not, a drain that can wait does.
  std::optional<Hold> hold;  // Why not, if that has yet to be stored.
  // The record is older than this process, which may therefore have other flags than it had when it wrote that.
  bool is_restarted = false;
  bool reopens = false;                           // The drain had finished, and a pod has come since.
  const Constraints* constraints = nullptr;       // Without it, what is stored holds.
  const std::vector<const Pod*>* pods = nullptr;  // Of the node, once they are known.
};

// It also ends the notices whose time has come, and notes on the rest what is done about them.
ResolvedTerms resolve_terms(Node& node, const EvacuatorPolicy& policy, const TermsInput& input, RequeueClock& clock);

// How long past its deletion time a pod counts as gone: the longest that a notice asks for, or else the rules'.
Seconds skip_wait_of(const DrainRules& rules, const std::vector<Notice>& notices);
// `claim` is null if nobody has one.
PodRules pod_rules_of(const DrainRules& rules, const NodeOwner* claim, const Node& node);

// Where the cloud or the platform takes a node, its pods are lost either way, and an eviction gives them their SIGTERM.
// Where Lifeboat starts the disruption, it destroys nothing that a person has not asked it to.
// Sets `consent` and `only_reboots`, from the notices that the node is being drained for.
void add_consent(PodRules& rules, const Node& node);

// The one place where flags meet a notice: whether it calls for a drain yet, and what to assume where it is silent.
// The answer is stored with the terms, and nobody asks again.
Cause resolve_cause(const Notice& notice, const Node& node, const EvacuatorPolicy& policy, RequeueClock& clock);

// Whether this process's own source wrote the notice, and waits for a drain before it can go on.
bool needs_own_drain(const Notice& notice, const EvacuatorPolicy& policy);

// Whether it is for another process to begin on the notice. A command leaves all but its own, and a repair or a
// deletion is begun by the controller that paces it and will terminate the machine.
bool is_left_to_others(const Notice& notice, const Node& node, const EvacuatorPolicy& policy);

}  // namespace lifeboat
