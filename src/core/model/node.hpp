#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/time.hpp"
#include "core/model/episode.hpp"
#include "core/model/labels.hpp"
#include "core/model/notice.hpp"

namespace lifeboat {

struct Taint {
  std::string key;
  std::string value;
  std::string effect;
  std::string time_added;

  bool operator==(const Taint&) const = default;
};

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

  bool operator==(const HealthCondition&) const = default;
};

// How far the drain has come.
struct Progress {
  std::optional<Time> started;
  std::optional<Time> pods_gone;
  std::optional<Time> finished;
  bool deadline_missed = false;

  bool operator==(const Progress&) const = default;
};

// What Lifeboat changed on a node, so that restoring undoes that and nothing else.
struct Record {
  std::vector<std::string> notices;
  bool cordoned = false;
  bool excluded_from_load_balancers = false;
  bool labelled_for_reboot = false;
  std::vector<Taint> taints;  // By key and effect alone.
  bool machine_off = false;   // That is why the out-of-service taint is among them.
  Progress progress;
  std::string stored;  // As Notice::stored.

  bool operator==(const Record&) const = default;
};

// An annotation of ours that this release cannot read. It is reported and left as it is.
struct Unreadable {
  std::string name;
  std::string why;
  bool from_later_release = false;

  bool operator==(const Unreadable&) const = default;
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
  NodeLabels labels;
  Readiness readiness = Readiness::NotReady;
  bool unschedulable = false;
  std::vector<Taint> taints;
  std::optional<std::string> load_balancer_exclusion;
  std::vector<Condition> conditions;  // Only of the types that Lifeboat writes.
  std::vector<Notice> notices;
  std::vector<Unreadable> unreadable_notices;
  std::optional<Record> record;
  std::optional<Unreadable> unreadable_record;
  std::vector<HealthCondition> health;
  std::optional<Episode> episode;
  std::optional<Unreadable> unreadable_episode;
  bool do_not_repair = false;
  bool is_deleted = false;
  bool has_our_finalizer = false;
  bool names_a_machine = false;  // It bears the marks of a Machine API or of Karpenter.

  [[nodiscard]] const Notice* find_notice(std::string_view notice) const;
  [[nodiscard]] const Notice* find_event(std::string_view source, std::string_view id) const;
  [[nodiscard]] const Unreadable* find_unreadable(std::string_view notice) const;
  [[nodiscard]] const Condition* find_condition(std::string_view type) const;
  [[nodiscard]] Progress progress() const { return record ? record->progress : Progress{}; }
  // Whether an evacuator has begun to drain it, for a notice that still stands.
  [[nodiscard]] bool is_being_drained() const;
  bool operator==(const Node&) const = default;
};

// What the spellings of one providerID have in common: on AWS, the instance's ID.
std::string machine_key(std::string_view provider_id);

}  // namespace lifeboat
