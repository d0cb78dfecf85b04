#pragma once

#include <cstdint>
#include <string>

#include "core/base/enum_names.hpp"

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
};

constexpr auto hold_reason_names = std::to_array<std::string_view>(
    {"GroupLimit",       "ClusterLimit",   "ControlPlaneLimit",  "InvalidSpec",         "Paused",
     "TooManyUnhealthy", "TooManyRepairs", "DoNotRepair",        "ZoneUnhealthy",       "ReplacementsFailing",
     "NoSingleOwner",    "MachinePaused",  "NoStepLeft",         "PlatformBusy",        "InMaintenance",
     "Recovering",       "ControlPlane",   "MachineUnconfirmed", "MissingPrerequisite", "StepFailing"});

constexpr std::string_view name_of(HoldReason reason) { return name_in(hold_reason_names, reason); }

struct Hold {
  HoldReason reason = HoldReason::GroupLimit;
  std::string message;

  bool operator==(const Hold&) const = default;
};

}  // namespace lifeboat
