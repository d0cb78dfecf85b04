#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace lifeboat::net {

std::string base64_encode(std::string_view bytes);
// Ignores white space.
std::optional<std::string> base64_decode(std::string_view text);

}  // namespace lifeboat::net
