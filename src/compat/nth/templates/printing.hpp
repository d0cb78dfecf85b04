#pragma once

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

}  // namespace lifeboat::templates
