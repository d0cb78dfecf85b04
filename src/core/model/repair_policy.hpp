#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/model/node.hpp"
#include "core/model/ownership.hpp"
#include "core/model/selector.hpp"
#include "core/model/share.hpp"

// A RepairPolicy as a value, and what it says about one node taken alone.
namespace lifeboat {

// A policy's recent replacements, from which it learns that new nodes fail too.
struct ReplacementHistory {
  Time first;
  Time last;
  std::size_t failures = 0;
  std::size_t control_planes = 0;  // How many such nodes there were when one was last replaced.
};

struct RepairPolicy {
  std::string name;
  std::string uid;
  std::string resource_version;
  std::int64_t generation = 0;
  std::vector<Requirement> selector;
  std::vector<BadCondition> conditions;  // Empty for the provider's.
  Share max_unhealthy{.amount = 20, .percent = true};
  std::size_t max_concurrent = 1;
  std::optional<Seconds> drain_timeout;
  Duration stable_period = 2min;
  std::optional<Duration> reboot_timeout;
  std::optional<Duration> startup_timeout;
  std::vector<Step> steps = {Step{}};
  bool paused = false;
  bool force = false;
  bool observes = false;
  bool takes_control_plane = false;
  bool terminates_ungrouped = false;
  std::string spec_error;  // Why the spec cannot be read. Such a policy does nothing.
  std::optional<ReplacementHistory> replacements;
  std::string status;  // As it is stored.

  [[nodiscard]] bool selects(const Node& node) const;
};

// How a node is, by one policy.
struct Diagnosis {
  enum class Health : std::uint8_t {
    Healthy,
    Doubtful,  // No condition matches, but one that the policy names is not known to be good.
    Bad,
  };
  Health health = Health::Healthy;
  // Among the matching conditions: the one with the shortest toleration, and the earliest start of any.
  std::string condition;
  Duration toleration{};
  Time since;
};

Diagnosis diagnose(const Node& node, std::span<const BadCondition> conditions, Time now);

// What decides which of a policy's steps can be taken for a node.
struct StepCapabilities {
  const Ownership& owner;
  Power power = Power::Unknown;
  bool lacks_reboot_job = false;
  bool is_unreachable = false;  // Its kubelet is silent, so no Job would start there.
};

// A step that is possible may still lack what it needs, which is a hold.
bool is_possible(const RepairPolicy& policy, std::size_t index, const StepCapabilities& capabilities);
// The first of the policy's steps, from `used` on, that is.
std::optional<std::size_t> next_step(const RepairPolicy& policy, std::size_t used,
                                     const StepCapabilities& capabilities);

// How long a node that joined at `joined` waits beyond its toleration, if it is a replacement that has failed.
std::optional<Duration> replacement_backoff(const RepairPolicy& policy, Time joined, Time unhealthy_since);
// `control_planes` is how many such nodes there are if it is one of them, and otherwise 0.
ReplacementHistory history_after_replacing(const RepairPolicy& policy, Time joined, Time unhealthy_since,
                                           std::size_t control_planes, Time now);
// As PolicyLoad has it.
std::size_t control_planes_expected(const RepairPolicy& policy, Time now);

}  // namespace lifeboat
