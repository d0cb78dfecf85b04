#include <algorithm>
#include <array>
#include <utility>

#include "core/base/text.hpp"
#include "report/console.hpp"
#include "runtime/json.hpp"

namespace lifeboat::report {
namespace {

constexpr std::size_t max_text_bytes = 4096;

}  // namespace

std::string text_line(Time time, Level level, std::string_view message, const Fields& fields) {
  constexpr std::array<std::string_view, 4> levels = {"DBG", "INF", "WRN", "ERR"};
  std::string stamp = format_whole_seconds(time);
  stamp.pop_back();
  std::ranges::replace(stamp, '-', '/');
  std::ranges::replace(stamp, 'T', ' ');
  std::string line =
      fmt::format("{} {} {}", stamp, levels.at(std::to_underlying(level)), excerpt(message, max_text_bytes));
  for (const Field& field : fields) {
    const std::string value = excerpt(field.value, max_text_bytes);
    const bool plain = !value.empty() && value.find_first_of(" \"=\\") == std::string::npos;
    line += fmt::format(" {}={}", field.key, plain ? value : to_json(json::value(value)));
  }
  return line + "\n";
}

std::string json_line(Time time, Level level, std::string_view message, const Fields& fields) {
  constexpr std::array<std::string_view, 4> levels = {"debug", "info", "warn", "error"};
  json::object line{{"level", levels.at(std::to_underlying(level))},
                    {"time", format_time(time)},
                    {"message", excerpt(message, max_text_bytes)}};
  for (const Field& field : fields) {
    line[field.key] = excerpt(field.value, max_text_bytes);
  }
  return to_json(line) + "\n";
}

}  // namespace lifeboat::report
