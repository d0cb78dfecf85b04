#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/guard/verdict.hpp"

// What the Node is to say of another tool's drain. Each replica adds the evictions that it has answered, and the leader
// what has come of them.
namespace lifeboat {

struct AnsweredEviction {
  std::string user;
  HeldEviction entry;

  bool operator==(const AnsweredEviction&) const = default;
};

// Adding one a second time changes nothing.
void add_answer(std::optional<ExternalDrain>& drain, const Node& node, const AnsweredEviction& answer);
// Whether it went without the protection that a drain of ours would have given it.
bool is_unprotected(const HeldEviction& entry);

// A pod that has been told to stop, as it was just before.
struct Departure {
  Pod pod;
  Time time;
  Seconds grace{};
  bool was_last_serving = false;
};

struct DrainObservations {
  std::vector<const Pod*> pods;  // Of the node.
  std::vector<Departure> departures;
  Surroundings surroundings;  // With each workload of those, and of the drain's history.
};

// Nothing once the node takes pods again, and the workloads have settled.
std::optional<ExternalDrain> follow_external_drain(ExternalDrain drain, const Node& node, DrainObservations seen,
                                                   const GuardPolicy& policy, RequeueClock& clock);

// Whether pods of the node may have the annotation leave-by from the guard, and from no drain of ours.
bool has_told_pods_to_leave(const Node& node);

// For a guard that cannot read the pods. Once the tool has stopped, they are given back and the node is not busy. Each
// entry stays, since its pod may have the annotation leave-by.
ExternalDrain abandon_external_drain(ExternalDrain drain, RequeueClock& clock);

// For a controller whose guard is off. It holds nothing, and keeps the history for as long as the node is cordoned.
std::optional<ExternalDrain> close_external_drain(ExternalDrain drain, const Node& node, RequeueClock& clock);

}  // namespace lifeboat
