#pragma once

#include <string_view>

#include "compat/nth/templates/values.hpp"

// Go's strings, characters and numbers.
namespace lifeboat::templates {

bool starts_literal(std::string_view text);
// Removes it from the start of `text`, if it is valid.
Result<Value> take_literal(std::string_view& text);

}  // namespace lifeboat::templates
