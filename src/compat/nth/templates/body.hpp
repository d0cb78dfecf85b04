#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/files.hpp"
#include "runtime/json.hpp"

// NTH escapes nothing, so a quote in a cloud's text can break its body or add to it, and its users' templates write
// JSON by hand in every way. A body here is NTH's byte for byte where that is valid and has the structure that the
// template meant. Otherwise the values are escaped.
namespace lifeboat::templates {

enum class BodyType : std::uint8_t { Text, Json, Form };

// In the data, an object has fields, and naming another is an error. These stand for what JSON lacks.
json::value time_value(Time time);
json::value duration_value(Duration duration);
json::value map_value(json::object texts);

Result<std::string> render_body(std::string_view text, const json::object& data, BodyType type, Time now,
                                const Environment& environment);

}  // namespace lifeboat::templates
