#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/json.hpp"

// Go's template language, which no C++ library has. Values are escaped for the body's type, so that a cloud's text
// cannot change its structure.
namespace lifeboat::templates {

// What the output is, so that values can be kept from changing its structure.
enum class Escaping : std::uint8_t { None, Json, Form };

Result<std::string> render(std::string_view text, const json::object& data, Escaping escaping, Time now);

}  // namespace lifeboat::templates
