#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "compat/nth/templates/values.hpp"

// Values as Go's fmt package writes them, its complaints about a wrong verb included.
namespace lifeboat::templates {

// "[a b]", "map[k:v]", "2026-03-04 10:17:00 +0000 UTC".
std::string text_of(const Value& value);
std::string type_name_of(const Value& value);
// A Go string literal.
std::string as_literal(std::string_view text);
// Sprint, which puts a space between two values if neither is text.
std::string print_all(std::span<const Value> values);
// It stops soon after max_output_bytes.
std::string print_formatted(std::string_view format, std::span<const Value> values);

// Between JSON and a template's values, in both directions.
// As Go decodes it: every number is a float.
Value decode_json(const json::value& value, Context& context);

struct JsonStyle {
  bool escapes_html = true;
  bool is_indented = false;
};

// Empty for a number that JSON cannot hold.
std::string encode_json(const Value& value, JsonStyle style);

// Go writes and reads a time by an example of its layout: "2006-01-02 15:04:05".
std::string format_layout(const Timestamp& time, std::string_view layout);
// A text that names no zone is in `zone`.
std::optional<Timestamp> parse_layout(std::string_view text, std::string_view layout, const Zone& zone);

// "1h0m0s", "March" or "Monday". A plain number has none.
std::optional<std::string> name_of(Integer number);
Integer nanoseconds_of(absl::Duration duration);
Integer weekday_of(absl::CivilSecond time);

}  // namespace lifeboat::templates
