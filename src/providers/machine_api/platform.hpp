#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/model/ownership.hpp"
#include "kube/client.hpp"
#include "providers/machine_api/machine.hpp"

namespace lifeboat::providers {

// How one platform spells its machines. The patches are merge patches, and null where there is nothing to do.
struct Platform {
  std::string_view name;
  std::string_view kind;
  std::string_view group;
  std::span<const std::string_view> versions;  // Most wanted first.
  std::string_view resource;
  Machine (*decode)(JsonView);
  std::span<const BadCondition> (*default_conditions)();
  json::value (*set_hook)(const Machine&, bool present);  // Null if the platform has no hooks.
  json::value (*skip_platform_drain)(const Machine&, Time now);
  bool hides_power = false;  // Its machines do not show that their instance has been stopped.
};

constexpr std::string_view hook_owner = "lifeboat";

// For the platforms' own files.
Machine decode_common(JsonView object);
std::string reason_of(JsonView conditions, std::string_view type);
json::value annotation_patch(std::string_view key, json::value value);

// Adds our hook in the name of that controller, or with none removes it.
kube::Call patch_hook(const Platform& platform, const Machine& machine, const std::optional<std::string>& owner);
// Under the Machine's resourceVersion, so that what was decided on is what is changed.
kube::Call patch_machine(const Platform& platform, const Machine& machine, json::value patch);
// Exactly this one: a namesake with another UID is safe.
kube::Call delete_machine(const Platform& platform, const Machine& machine);

}  // namespace lifeboat::providers
