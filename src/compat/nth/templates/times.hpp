#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "compat/nth/templates/values.hpp"

// Go writes and reads a time by an example of its layout: "2006-01-02 15:04:05".
namespace lifeboat::templates {

std::string format_layout(const Timestamp& time, std::string_view layout);
// A text that names no zone is in `zone`.
std::optional<Timestamp> parse_layout(std::string_view text, std::string_view layout, const Zone& zone);

// "1h0m0s", "March" or "Monday". A plain number has none.
std::optional<std::string> name_of(Integer number);
Integer nanoseconds_of(absl::Duration duration);
Integer weekday_of(absl::CivilSecond time);

}  // namespace lifeboat::templates
