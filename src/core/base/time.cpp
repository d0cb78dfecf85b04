#include "core/base/time.hpp"

#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

namespace lifeboat {
namespace {

namespace chrono = std::chrono;

// What four digits of year can say.
constexpr Time first_time{chrono::sys_days{chrono::year{0} / 1 / 1}};
constexpr Time last_time = Time{chrono::sys_days{chrono::year{10'000} / 1 / 1}} - 1ms;

std::optional<Time> parse_as(const char* format, std::string_view text) {
  absl::Time time;
  if (text.empty() || !absl::ParseTime(format, {text.data(), text.size()}, &time, nullptr)) {
    return std::nullopt;
  }
  const Time parsed{Duration{absl::ToUnixMillis(time)}};
  return parsed >= first_time && parsed <= last_time ? std::optional(parsed) : std::nullopt;
}

}  // namespace

std::optional<Time> parse_rfc3339(std::string_view text) { return parse_as(absl::RFC3339_full, text); }

std::optional<Time> parse_http_date(std::string_view text) {
  text.remove_prefix(text.find(", ") == 3 ? 5 : 0);
  return parse_as(text.ends_with("UTC") ? "%d %b %Y %H:%M:%S UTC" : "%d %b %Y %H:%M:%S GMT", text);
}

std::optional<Duration> parse_duration(std::string_view text) {
  using Unit = std::pair<std::string_view, Duration>;
  constexpr std::array<Unit, 5> units = {{{"ms", 1ms}, {"s", 1s}, {"m", 1min}, {"h", 1h}, {"d", 24h}}};
  double milliseconds = 0;
  for (std::string_view rest = text == "0" ? "0s" : text; !rest.empty();) {
    const std::string_view number = rest.substr(0, rest.find_first_not_of("0123456789."));
    rest.remove_prefix(number.size());
    double amount = 0;
    const auto [stop, error] = std::from_chars(number.begin(), number.end(), amount);
    const auto* unit = std::ranges::find_if(units, [&](const Unit& each) { return rest.starts_with(each.first); });
    if (unit == units.end() || error != std::errc{} || stop != number.end()) {
      return std::nullopt;
    }
    rest.remove_prefix(unit->first.size());
    milliseconds += amount * static_cast<double>(unit->second.count());
  }
  const bool is_in_range = !text.empty() && milliseconds <= static_cast<double>(Duration{longest_duration}.count());
  return is_in_range ? std::optional(Duration{std::llround(milliseconds)}) : std::nullopt;
}

std::string format_time(Time time) {
  time = std::clamp(time, first_time, last_time);  // What is stored must open again.
  const auto day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date{day};
  const chrono::hh_mm_ss clock{time - day};
  const auto fraction = clock.subseconds().count();
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count(),
                     fraction == 0 ? "" : fmt::format(".{:03}", fraction));
}

std::string format_whole_seconds(Time time) { return format_time(chrono::floor<Seconds>(time)); }

std::string format_duration(Duration duration) {
  const chrono::hh_mm_ss parts{duration};
  std::string text = parts.is_negative() ? "-" : "";
  if (parts.hours() != 0h) {
    text += fmt::format("{}h", parts.hours().count());
  }
  if (parts.minutes() != 0min) {
    text += fmt::format("{}m", parts.minutes().count());
  }
  if (const Duration rest = parts.seconds() + parts.subseconds(); rest != 0s || duration == 0s) {
    text += fmt::format("{}s", static_cast<double>(rest.count()) / 1000);
  }
  return text;
}

}  // namespace lifeboat
