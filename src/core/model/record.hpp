#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/drain_history.hpp"
#include "core/model/evacuator_id.hpp"
#include "core/model/settling.hpp"
#include "core/model/terms.hpp"

// A process can die at any point, and the next must carry on, or undo exactly what was done. The record on the Node is
// all that it has: who evacuates, on what terms, how far it has come, and what it changed. docs/notices.md describes
// each field as it is stored.
namespace lifeboat {

// The keys of the marks that are not a notice's own taint.
constexpr std::string_view load_balancer_exclusion_label = "node.kubernetes.io/exclude-from-external-load-balancers";
constexpr std::string_view out_of_service_taint_key = "node.kubernetes.io/out-of-service";
constexpr std::string_view leaving_taint_key = "lifeboat.sh/leaving";
// Says that the cordon is Lifeboat's, on a Node whose annotations have no room for the record.
constexpr std::string_view cordon_label = "lifeboat.sh/cordoned";
// What Record::labelled_for_reboot stands for. compat/nth sets them, and any evacuator must be able to take them off.
constexpr auto reboot_labels =
    std::to_array<std::string_view>({"aws-node-termination-handler/event-id", "aws-node-termination-handler/action",
                                     "aws-node-termination-handler/action-time"});

// Karpenter and cluster-autoscaler each leave a Node alone that has their annotation.
constexpr auto autoscaler_annotations = std::to_array<std::string_view>(
    {"karpenter.sh/do-not-disrupt", "cluster-autoscaler.kubernetes.io/scale-down-disabled"});

struct Taint {
  std::string key;
  std::string value;
  std::string effect;
  std::string time_added;

  bool operator==(const Taint&) const = default;
};

// When the drain passed each of its milestones.
struct Progress {
  std::optional<Time> started;
  std::optional<Time> pods_gone;
  std::optional<Time> finished;
  bool deadline_missed = false;

  bool operator==(const Progress&) const = default;
};

enum class BlockReason : std::uint8_t {
  Other,
  Budget,
  Refused,
  Wait,
  ComesBack,
  Stopping,
  Replacement,
  NoAnswer,
  Room,
  Unmanaged,
  LocalData,
  Rollout,
};

constexpr auto block_reason_names =
    std::to_array<std::string_view>({"Other", "Budget", "Refused", "Wait", "ComesBack", "Stopping", "Replacement",
                                     "NoAnswer", "Room", "Unmanaged", "LocalData", "Rollout"});

// A pod that the drain waits for.
struct Blocker {
  std::string pod;
  BlockReason reason = BlockReason::Other;
  std::string why;  // For people only.
  Time since;

  // Nothing is known to be wrong with the pod, so nobody is warned of it.
  [[nodiscard]] bool is_routine() const {
    return reason == BlockReason::Replacement || reason == BlockReason::NoAnswer || reason == BlockReason::Rollout;
  }
  bool operator==(const Blocker&) const = default;
};

// What a drain waits for once its pods are gone.
enum class Awaited : std::uint8_t { Nothing, VolumeList, Volumes, LoadBalancers };

constexpr auto awaited_names = std::to_array<std::string_view>({"", "VolumeList", "Volumes", "LoadBalancers"});

// Of blockers, and of volumes. The rest are counted.
constexpr std::size_t max_listed = 8;

// What is left of a drain, as its evacuator last stored it.
struct Remaining {
  std::optional<std::size_t> pods;
  std::vector<Blocker> blockers;
  std::size_t more_blockers = 0;
  Awaited awaited = Awaited::Nothing;
  std::vector<std::string> volumes;
  std::size_t more_volumes = 0;
  std::optional<Time> awaited_until;
  bool is_stalled = false;

  bool operator==(const Remaining&) const = default;
};

// Who has taken the node on.
struct NodeOwner {
  EvacuatorId evacuator;
  std::string pod;        // The evacuator's own, as "namespace/name", if it runs on this node.
  bool has_left = false;  // A command that was cut short says so.

  bool operator==(const NodeOwner&) const = default;
};

struct Record {
  // What Lifeboat changed, so that restoring undoes that and nothing else.
  std::vector<std::string> notices;
  bool cordoned = false;
  bool excluded_from_load_balancers = false;
  bool labelled_for_reboot = false;
  std::vector<Taint> taints;             // By key and effect alone.
  bool machine_off = false;              // That is why the out-of-service taint is among them.
  std::vector<std::string> conditions;   // Their types.
  std::vector<std::string> annotations;  // Of autoscaler_annotations.
  Progress progress;

  // A record of release 0.1 has none of these.
  std::optional<NodeOwner> claim;
  std::optional<Terms> terms;
  std::optional<Stage> stage;
  Remaining remaining;
  std::optional<Time> remaining_as_of;
  Settling settling;
  bool has_annotated_pods = false;  // Some may have the annotation leave-by.
  DrainHistory history;

  std::string stored;  // The text that was read, so that unknown fields survive a rewrite.

  bool operator==(const Record&) const = default;
};

}  // namespace lifeboat
