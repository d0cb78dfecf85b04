#pragma once

#include <optional>
#include <string_view>

#include "core/base/time.hpp"

namespace lifeboat::providers {

// Whether a five-field cron schedule, in UTC, has fired within the last `length`. Nothing if it cannot be read.
std::optional<bool> has_fired_within(std::string_view schedule, Duration length, Time now);

}  // namespace lifeboat::providers
