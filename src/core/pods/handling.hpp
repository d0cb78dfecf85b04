#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/model/notice.hpp"
#include "core/model/pod.hpp"
#include "core/model/pod_rule.hpp"
#include "core/model/record.hpp"

// Not every pod is simply evicted: some stay, some are waited for, and some go after others. That follows from what
// kind of pod it is, from its annotations (ours, and those of tools that came before), and from the drain's terms.
namespace lifeboat {

// The part of the terms that bears on it.
struct PodRules {
  bool waits_for_daemons = false;
  bool waits_for_local_data = false;
  std::string evacuator_pod;      // As "namespace/name".
  bool evicts_evacuator = false;  // Last of all. Otherwise it stays.
  std::vector<PodRule> by_selector;
  Consent consent = Consent::to_all();
  bool only_reboots = false;  // The node only reboots, so a pod that cannot be moved may stay.
};

enum class Treatment : std::uint8_t { Evict, Wait, Stay };

// How a drain deals with one pod.
struct Handling {
  Treatment treatment = Treatment::Evict;
  std::int64_t order = 0;
  bool replace_first = false;
  bool is_plainly_evicted = false;  // It has opted out of being replaced first, and of its Job being waited for.
  std::string rule;                 // The origin of the one that it follows, if any.
  // The annotation or label that asked for Wait, and when it stops asking.
  std::string wait_reason;
  std::optional<Time> wait_until;
  // Unmanaged or LocalData, if its eviction would destroy what nobody has consented to. It then blocks the drain.
  std::optional<BlockReason> loss;
  bool stays_through_reboot = false;  // With Stay, in place of that.
  std::string annotation_error;       // What is wrong with the pod's annotations, if anything.
};

bool is_evacuator_pod(const Pod& pod, const PodRules& rules);
Handling handling_of(const Pod& pod, const PodRules& rules);
// Completes "The pod ...", for a Handling::loss.
std::string_view describe_loss(BlockReason loss);

}  // namespace lifeboat
