#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>

namespace lifeboat::store {

// By a name that a person gave, such as Europe/Berlin.
inline std::optional<absl::TimeZone> find_time_zone(const std::string& name) {
  constexpr std::string_view allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/_+-";
  absl::TimeZone zone;
  // The library would also take the path of any file.
  const bool is_found = !name.empty() && !name.starts_with('/') && name != "localtime" &&
                        name.find_first_not_of(allowed) == std::string::npos && absl::LoadTimeZone(name, &zone);
  return is_found ? std::optional(zone) : std::nullopt;
}

}  // namespace lifeboat::store
