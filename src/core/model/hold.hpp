#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/base/boxed.hpp"
#include "core/base/enum_names.hpp"
#include "core/model/settling.hpp"

// Whatever can wait is sometimes made to. The person on call then needs one word for why, which is the same in an
// Event, a status, a metric and `lifeboat status`.
namespace lifeboat {

enum class HoldReason : std::uint8_t {
  GroupLimit,
  ClusterLimit,
  ControlPlaneLimit,
  InvalidSpec,
  Paused,
  TooManyUnhealthy,
  TooManyRepairs,
  DoNotRepair,
  ZoneUnhealthy,
  ReplacementsFailing,
  NoSingleOwner,
  MachinePaused,
  NoStepLeft,
  PlatformBusy,
  InMaintenance,
  Recovering,
  ControlPlane,
  MachineUnconfirmed,
  MissingPrerequisite,
  StepFailing,
  Settling,
  OutsideWindow,
  Gate,
  Halted,
  TooManyUnavailable,
  Soaking,
};

constexpr auto hold_reason_names =
    std::to_array<std::string_view>({"GroupLimit",          "ClusterLimit",  "ControlPlaneLimit",
                                     "InvalidSpec",         "Paused",        "TooManyUnhealthy",
                                     "TooManyRepairs",      "DoNotRepair",   "ZoneUnhealthy",
                                     "ReplacementsFailing", "NoSingleOwner", "MachinePaused",
                                     "NoStepLeft",          "PlatformBusy",  "InMaintenance",
                                     "Recovering",          "ControlPlane",  "MachineUnconfirmed",
                                     "MissingPrerequisite", "StepFailing",   "Settling",
                                     "OutsideWindow",       "Gate",          "Halted",
                                     "TooManyUnavailable",  "Soaking"});

constexpr std::string_view name_of(HoldReason reason) { return name_in(hold_reason_names, reason); }

struct Hold {
  HoldReason reason = HoldReason::GroupLimit;
  std::string message;
  // For Settling. The drained Node may be deleted at any time, and a new leader then has only this to go by.
  Boxed<SettlingDrain> settling_drain;

  bool operator==(const Hold&) const = default;
};

// What can wait fails closed: `read_error` says why something that might forbid it cannot be read, or is empty.
inline std::optional<Hold> hold_if_unreadable(const std::string& read_error) {
  return read_error.empty() ? std::nullopt : std::optional(Hold{HoldReason::MissingPrerequisite, read_error});
}

}  // namespace lifeboat
