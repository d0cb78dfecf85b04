#include "exchange.hpp"

#include <array>
#include <ctime>

#include "core/base/text.hpp"

namespace lifeboat::simulation {

Parameters parse_parameters(std::string_view text) {
  Parameters parameters;
  for (const std::string_view pair : split(text, '&')) {
    std::string value;
    for (std::size_t at = pair.find('=') + 1; at < pair.size(); at += pair[at] == '%' ? 3 : 1) {
      value +=
          pair[at] == '%' ? static_cast<char>(std::stoi(std::string(pair.substr(at + 1, 2)), nullptr, 16)) : pair[at];
    }
    parameters.emplace(pair.substr(0, pair.find('=')), value);
  }
  return parameters;
}

std::string format_http_date(Time time) {
  const std::time_t seconds = std::chrono::floor<Seconds>(time).time_since_epoch().count();
  std::tm parts{};
  ::gmtime_r(&seconds, &parts);
  std::array<char, 40> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%a, %d %b %Y %H:%M:%S GMT", &parts)};
}

}  // namespace lifeboat::simulation
