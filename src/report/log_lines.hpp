#pragma once

#include <string>
#include <string_view>

#include "runtime/log.hpp"

namespace lifeboat::report {

// Each gives one whole line, whatever the message and the fields hold.
std::string text_line(Time time, Level level, std::string_view message, const Fields& fields);
std::string json_line(Time time, Level level, std::string_view message, const Fields& fields);

// JSON goes to standard error. Text does too from warnings up, and otherwise to standard output.
Log console_log(const Loop& loop, Level threshold, bool as_json);

}  // namespace lifeboat::report
