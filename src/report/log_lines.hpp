#pragma once

#include <string>
#include <string_view>

#include "runtime/log.hpp"

namespace lifeboat::report {

// Each gives one whole line, whatever the message and the fields hold.
std::string text_line(Time time, Level level, std::string_view message, const Fields& fields);
std::string json_line(Time time, Level level, std::string_view message, const Fields& fields);

}  // namespace lifeboat::report
