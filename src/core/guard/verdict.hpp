#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/model/node.hpp"
#include "core/pods/pod_plan.hpp"

// Whether another tool's eviction may go ahead. It may if a drain of ours would send it now, so plan_pods() decides.
// What is added here are the bounds, and an order among the evictions that different replicas answer.
namespace lifeboat {

struct GuardPolicy {
  Duration max_hold{};
  std::optional<bool> replace_first;  // Unset unless someone has stated it.
  Duration settle_timeout{};
};

struct EvictionInputs {
  const Pod& pod;
  const Node& node;
  const ExternalDrain* drain = nullptr;  // With what this replica has yet to store.
  // `evicting` has the pods that this replica has just let through.
  const WorkloadView& view;
  std::vector<const Budget*> budgets;  // Of its namespace.
  std::vector<PodRule> rules;
  std::function<const Node*(const std::string&)> find_node;
  std::optional<bool> has_autoscaler;
  std::optional<Time> termination_time;  // That of its NodeClaim.
};

struct GuardVerdict {
  // As it is to be stored. It has an `end` if the eviction may go ahead.
  HeldEviction entry;
  Time held_until;                 // At the latest.
  std::optional<PodStep> relabel;  // For the leader. Its pod is the inputs'.
  bool needs_lookup = false;       // It rests on something that is not watched, and has not been read.

  [[nodiscard]] bool holds() const { return entry.end.empty(); }
};

// It treats the node as being drained, whatever its marks say.
GuardVerdict judge_eviction(const EvictionInputs& inputs, const GuardPolicy& policy, RequeueClock& clock);

}  // namespace lifeboat
