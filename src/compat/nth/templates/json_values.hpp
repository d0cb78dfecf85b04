#pragma once

#include <string>

#include "compat/nth/templates/values.hpp"

// Between JSON and a template's values, in both directions.
namespace lifeboat::templates {

// As Go decodes it: every number is a float.
Value decode_json(const json::value& value, Context& context);

struct JsonStyle {
  bool escapes_html = true;
  bool is_indented = false;
};

// Empty for a number that JSON cannot hold.
std::string encode_json(const Value& value, JsonStyle style);

}  // namespace lifeboat::templates
