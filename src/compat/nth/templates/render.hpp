#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compat/nth/templates/functions.hpp"

// Go's template language, which no C++ library has.
namespace lifeboat::templates {

// A piece of the output. What becomes of a value's text is for whoever knows the body's type.
struct Printed {
  std::string text;
  bool is_value = false;  // Otherwise it is the template's own text.
  Function::Yields yields = Function::Yields::Text;
};

// The time and the work that it takes are bounded.
Result<std::vector<Printed>> render(std::string_view text, const Value& data, Context& context);

}  // namespace lifeboat::templates
