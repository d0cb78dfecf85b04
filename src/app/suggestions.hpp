#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lifeboat::app {

// ". Did you mean PREFIXname?" for the known name that is nearest to a mistyped one, or nothing if none is near.
std::string suggestion(std::string_view typed, const std::vector<std::string_view>& known, std::string_view prefix);

}  // namespace lifeboat::app
