#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>

namespace lifeboat::store {

// By a name that a person gave, such as Europe/Berlin.
std::optional<absl::TimeZone> find_time_zone(const std::string& name);

}  // namespace lifeboat::store
