#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/find.hpp"
#include "core/model/notice.hpp"
#include "core/model/pod_rule.hpp"

// If each process worked a drain out from its own flags, a command with default flags could delete a pod that the agent
// was told to protect. So all that flags decide about a node is settled once, stored in its record, and read from there
// by everyone. docs/notices.md describes each field as it is stored.
namespace lifeboat {

// What becomes of a pod whose eviction is still refused at its last safe moment.
enum class AtDeadline : std::uint8_t { Delete, Wait };

constexpr auto at_deadline_names = std::to_array<std::string_view>({"delete", "wait"});

// How a drain goes, whatever its cause.
struct DrainRules {
  std::optional<Seconds> pod_grace;
  // Keeps to rollouts' limits, waits for Jobs that would fail, and replaces first unless that is turned off.
  bool protects_workloads = false;
  std::optional<bool> replace_first;  // Unset unless someone has stated it.
  bool waits_for_daemons = false;
  bool waits_for_local_data = false;
  Seconds skip_wait{};  // If above zero, a pod that is this long past its deletion time no longer counts.
  Duration volume_detach_timeout{};
  Duration load_balancer_drain_time{};
  bool taint_node = false;
  std::string taint_effect;  // It counts only with `taint_node`.
  bool exclude_from_load_balancers = false;
  bool out_of_service_taint = false;
  bool make_room = false;
  Duration settle_timeout{};         // Zero for no wait.
  std::vector<PodRule> by_selector;  // The first that matches counts.

  bool operator==(const DrainRules&) const = default;
};

struct Deadline {
  Time time;
  // The cloud or a person has stated it. Otherwise it is assumed.
  bool is_known = false;

  bool operator==(const Deadline&) const = default;
};

// What was settled for one notice. It has only what the notice does not say itself.
struct Cause {
  std::string notice;
  Action action = Action::None;
  AtDeadline at_deadline = AtDeadline::Wait;
  std::optional<Deadline> fallback_deadline;
  std::optional<Time> fallback_expiry;
  // A person's deadline that the drain has met. It does not count against pods that come later.
  std::optional<Time> spent_deadline;
  std::string stored;  // The text that was read, so that unknown fields survive a rewrite.

  bool operator==(const Cause&) const = default;
};

struct Terms {
  // Whose flags these came from, as EvacuatorId::text(). Empty after a command, which brings no rules of its own.
  std::string resolved_by;
  DrainRules rules;
  std::vector<Cause> causes;  // Of the notices that call for at least a cordon, most pressing first.

  // What those add up to, with the notices.
  Action action = Action::None;
  std::optional<Deadline> deadline;
  AtDeadline at_deadline = AtDeadline::Wait;
  std::optional<Seconds> pod_grace;
  bool replace_first = false;
  bool make_room = false;

  [[nodiscard]] const Cause* find_cause(std::string_view notice) const {
    return find_by(causes, notice, &Cause::notice);
  }
  bool operator==(const Terms&) const = default;
};

}  // namespace lifeboat
