#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "compat/nth/templates/values.hpp"

// NTH's templates can call Go's built-in functions and Sprig's. These are the ones that Lifeboat has.
namespace lifeboat::templates {

struct Function {
  // What its result is ready for, and so is not escaped for again.
  enum class Yields : std::uint8_t { Text, Json, JsonStringContent, UrlText };

  std::string_view name;
  std::size_t fewest;
  std::size_t most;
  Result<json::value> (*call)(const json::array& arguments, Time now);
  Yields yields = Yields::Text;
};

// Go's built-ins, and the common ones of Sprig.
const Function* find_function(std::string_view name);

}  // namespace lifeboat::templates
