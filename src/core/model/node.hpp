#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/boxed.hpp"
#include "core/base/find.hpp"
#include "core/base/time.hpp"
#include "core/model/external_drain.hpp"
#include "core/model/labels.hpp"
#include "core/model/notice.hpp"
#include "core/model/operation.hpp"
#include "core/model/record.hpp"

// A Node as Lifeboat sees it: a plain value, which a decision copies and changes into the Node as it should be.
namespace lifeboat {

// The types of the conditions that Lifeboat writes.
namespace condition {
constexpr std::string_view draining = "TerminationHandlerDraining";
constexpr std::string_view drain_in_progress = "DrainInProgress";
constexpr std::string_view drained = "Drained";
constexpr std::string_view maintenance_planned = "MaintenancePlanned";
constexpr std::string_view maintenance_in_progress = "MaintenanceInProgress";
constexpr std::string_view terminating = "Terminating";
}  // namespace condition

constexpr bool is_lifeboat_condition_type(std::string_view type) {
  return type == condition::draining || type == condition::drain_in_progress || type == condition::drained ||
         type == condition::maintenance_planned || type == condition::terminating ||
         type == condition::maintenance_in_progress;
}

struct Condition {
  std::string type;
  std::string status;
  std::string reason;
  std::string message;
  Time heartbeat;
  Time transition;

  bool operator==(const Condition&) const = default;
};

// A condition that someone else reports.
struct HealthCondition {
  std::string type;
  std::string status;
  Time since;
  std::string reason;

  bool operator==(const HealthCondition&) const = default;
};

// An annotation of ours that this release cannot read. It is reported and left as it is.
struct Unreadable {
  std::string name;
  std::string why;
  bool from_later_release = false;

  bool operator==(const Unreadable&) const = default;
};

// A volume as the Node's status shows it.
struct AttachedVolume {
  std::string name;
  bool is_mounted = false;
  bool operator==(const AttachedVolume&) const = default;
};

enum class Readiness : std::uint8_t { NotReady, Ready, Unreachable };

// The few fields of a Node that Lifeboat reads.
struct Node {
  std::string name;
  std::string uid;
  std::string resource_version;
  std::string provider_id;
  std::string boot_id;
  Time created;
  LabelSet labels;
  Readiness readiness = Readiness::NotReady;
  Time readiness_since;
  Time heartbeat;
  bool is_shutting_down = false;      // Its kubelet says so.
  bool has_full_annotations = false;  // There may be no room for one more notice.
  bool unschedulable = false;
  std::vector<Taint> taints;
  std::optional<std::string> load_balancer_exclusion;
  std::vector<Condition> conditions;  // Only of the types that Lifeboat writes.
  std::vector<Notice> notices;
  std::vector<Unreadable> unreadable_notices;
  Boxed<Record> record;
  std::optional<Unreadable> unreadable_record;
  Boxed<ExternalDrain> external_drain;
  std::vector<HealthCondition> health;
  std::vector<Operation> operations;  // In the order of their UIDs, so a repair comes first.
  std::optional<Unreadable> unreadable_repair;
  std::string_view do_not_disrupt;  // The key of the annotation that keeps Maintenances off the node.
  std::string_view do_not_repair;   // The key of the label or annotation that says so.
  std::string_view busy_mark;       // That of another tool's mark for work on the node.
  bool is_being_upgraded = false;   // By OpenShift.
  std::bitset<autoscaler_annotations.size()> has_autoscaler_annotation;
  bool is_deleted = false;
  bool has_our_finalizer = false;
  bool has_karpenters_finalizer = false;
  std::string finalizer_owner;   // The controller that put it there, if that is stored.
  bool names_a_machine = false;  // It bears the marks of a Machine API or of Karpenter.

  std::vector<std::string> addresses;   // Only where names_no_cloud(), when nothing else leads to its machine.
  std::vector<AttachedVolume> volumes;  // Only for an agent's own Node.

  [[nodiscard]] const Notice* find_notice(std::string_view notice) const;
  [[nodiscard]] const Notice* find_event(std::string_view source, std::string_view id) const;
  [[nodiscard]] const Unreadable* find_unreadable(std::string_view notice) const;
  [[nodiscard]] const Condition* find_condition(std::string_view type) const;
  [[nodiscard]] const Operation* find_operation(std::string_view maintenance_uid) const;
  [[nodiscard]] const Operation* repair() const { return find_operation(""); }
  [[nodiscard]] std::span<const Operation> maintenances() const {
    return std::span(operations).subspan(repair() != nullptr ? 1 : 0);
  }
  [[nodiscard]] const Operation* maintenance_under_way() const;
  [[nodiscard]] const Operation* operation_under_way() const;
  [[nodiscard]] const Notice* find_active(NoticeKind kind) const;
  [[nodiscard]] bool has_notice(NoticeKind kind) const { return find_active(kind) != nullptr; }
  // The active notice by which a `lifeboat drain` of several nodes has queued this one.
  [[nodiscard]] const Notice* batch_notice() const;
  [[nodiscard]] const Terms* terms() const { return record && record->terms ? &*record->terms : nullptr; }
  [[nodiscard]] const NodeOwner* claim() const { return record && record->claim ? &*record->claim : nullptr; }
  [[nodiscard]] Progress progress() const { return record ? record->progress : Progress{}; }
  [[nodiscard]] bool has_taint(std::string_view key) const { return find_by(taints, key, &Taint::key) != nullptr; }
  // A Job or a person has said that its machine is off, and it has not been Ready on a new boot since.
  [[nodiscard]] bool is_fenced() const { return has_notice(NoticeKind::Fenced); }
  // As far as its own labels show.
  [[nodiscard]] bool is_control_plane() const;
  // Whether an evacuator has begun to drain it, for a notice that still stands.
  [[nodiscard]] bool is_being_drained() const { return strongest_action() == Action::Drain; }
  // Whether the eviction guard has seen another tool begin to drain it, and not end.
  [[nodiscard]] bool is_drained_by_another_tool() const { return external_drain && external_drain->is_evicting(); }
  // That has been taken for a notice that still stands.
  [[nodiscard]] Action strongest_action() const;
  // Whether a repair or a Maintenance has stored a step for it, which may therefore be under way.
  [[nodiscard]] bool has_begun_step() const;
  bool operator==(const Node&) const = default;
};

// What the spellings of one providerID have in common: on AWS, the instance's ID.
std::string machine_key(std::string_view provider_id);

// Whether a providerID is missing, or is a distribution's own, such as k3s://, which says nothing of the machine.
bool names_no_cloud(std::string_view provider_id);

// Each platform labels its spot nodes in its own way, and both the operator and `plan` need to find them.
// A node that meets any one of these is a spot node.
std::vector<Requirement> signs_of_interruptible();
bool is_interruptible(const LabelSet& labels);

}  // namespace lifeboat
