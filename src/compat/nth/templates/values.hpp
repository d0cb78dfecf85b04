#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/json.hpp"

// A template's values are JSON's, and times.
namespace lifeboat::templates {

constexpr std::size_t max_output_bytes = 256UZ << 10U;

json::value time_value(Time time);
std::optional<Time> time_of(const json::value& value);

// As Go prints it: "[a b]", "map[k:v]", "2026-03-04 10:17:00 +0000 UTC".
std::string text_of(const json::value& value);
// With times as RFC 3339 text, and keys in order.
json::value plain(const json::value& value);
std::int64_t number_of(const json::value& value);
bool is_true(const json::value& value);

// In UTC. The layout is Go's, "2006-01-02 15:04:05".
std::string format_layout(Time time, std::string_view layout);

bool is_time_method(std::string_view name);
Result<json::value> call_time_method(Time time, std::string_view name, const json::array& arguments);

}  // namespace lifeboat::templates
