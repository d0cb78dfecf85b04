#include "core/base/time.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace lifeboat {
namespace {

namespace chrono = std::chrono;

// What four digits of year can say.
constexpr Time first_time{chrono::sys_days{chrono::year{0} / 1 / 1}};
constexpr Time last_time = Time{chrono::sys_days{chrono::year{10'000} / 1 / 1}} - 1ms;

// Consumes text from the left. After the first mismatch, finished() stays false.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool accept(std::string_view word) {
    const bool found = rest_.starts_with(word);
    rest_.remove_prefix(found ? word.size() : 0);
    return found;
  }
  void expect(std::string_view word) { require(accept(word)); }
  void require(bool condition) { good_ = good_ && condition; }

  std::string_view digits() {
    const auto run = rest_.substr(0, rest_.find_first_not_of("0123456789"));
    rest_.remove_prefix(run.size());
    return run;
  }
  int number(std::size_t fewest_digits, std::size_t max_digits) {
    const auto run = digits();
    require(run.size() >= fewest_digits && run.size() <= max_digits);
    int value = 0;
    for (const char digit : run.substr(0, max_digits)) {
      value = (value * 10) + (digit - '0');
    }
    return value;
  }

  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  [[nodiscard]] bool finished() const { return good_ && at_end(); }

 private:
  std::string_view rest_;
  bool good_ = true;
};

double decimal(std::string_view whole, std::string_view fraction) {
  double value = 0;
  for (const char digit : whole) {
    value = (value * 10) + (digit - '0');
  }
  double place = 1;
  for (const char digit : fraction) {
    place /= 10;
    value += place * (digit - '0');
  }
  return value;
}

Time midnight(Scanner& scanner, int year, int month, int day) {
  const auto date = chrono::year{year} / month / day;
  scanner.require(date.ok());
  return date.ok() ? Time{chrono::sys_days{date}} : Time{};
}

Duration hours_and_minutes(Scanner& scanner) {
  const int hours = scanner.number(2, 2);
  scanner.expect(":");
  const int minutes = scanner.number(2, 2);
  scanner.require(hours < 24 && minutes < 60);
  return chrono::hours{hours} + chrono::minutes{minutes};
}

Duration time_of_day(Scanner& scanner) {
  const Duration start_of_minute = hours_and_minutes(scanner);
  scanner.expect(":");
  const int seconds = scanner.number(2, 2);
  scanner.require(seconds <= 60);
  return start_of_minute + Seconds{seconds};
}

}  // namespace

std::optional<Time> parse_rfc3339(std::string_view text) {
  Scanner scanner(text);
  const int year = scanner.number(4, 4);
  scanner.expect("-");
  const int month = scanner.number(2, 2);
  scanner.expect("-");
  const int day = scanner.number(2, 2);
  scanner.require(scanner.accept("T") || scanner.accept("t"));
  Time time = midnight(scanner, year, month, day) + time_of_day(scanner);
  if (scanner.accept(".")) {
    const auto fraction = scanner.digits();
    scanner.require(!fraction.empty());
    time += Duration{std::llround(1000 * decimal("", fraction.substr(0, 3)))};
  }
  if (scanner.accept("+")) {
    time -= hours_and_minutes(scanner);
  } else if (scanner.accept("-")) {
    time += hours_and_minutes(scanner);
  } else {
    scanner.require(scanner.accept("Z") || scanner.accept("z"));
  }
  return scanner.finished() && time >= first_time && time <= last_time ? std::optional(time) : std::nullopt;
}

std::optional<Time> parse_http_date(std::string_view text) {
  constexpr std::array<std::string_view, 12> months = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                                       "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
  Scanner scanner(text.find(", ") == 3 ? text.substr(5) : text);
  const int day = scanner.number(1, 2);
  scanner.expect(" ");
  const auto month =
      std::ranges::find_if(months, [&](std::string_view name) { return scanner.accept(name); }) - months.begin() + 1;
  scanner.expect(" ");
  const int year = scanner.number(4, 4);
  scanner.expect(" ");
  const Time time = midnight(scanner, year, static_cast<int>(month), day) + time_of_day(scanner);
  scanner.require(scanner.accept(" GMT") || scanner.accept(" UTC"));
  return scanner.finished() && time >= first_time && time <= last_time ? std::optional(time) : std::nullopt;
}

std::optional<Duration> parse_duration(std::string_view text) {
  using Unit = std::pair<std::string_view, Duration>;
  constexpr std::array<Unit, 5> units = {{{"ms", 1ms}, {"s", 1s}, {"m", 1min}, {"h", 1h}, {"d", 24h}}};
  if (text == "0") {
    return Duration{0};
  }
  Scanner scanner(text);
  double milliseconds = 0;
  while (!scanner.at_end()) {
    const auto whole = scanner.digits();
    const auto fraction = scanner.accept(".") ? scanner.digits() : std::string_view{};
    const auto* unit = std::ranges::find_if(units, [&](const Unit& each) { return scanner.accept(each.first); });
    if (unit == units.end() || (whole.empty() && fraction.empty())) {
      return std::nullopt;
    }
    milliseconds += decimal(whole, fraction) * static_cast<double>(unit->second.count());
  }
  if (text.empty() || milliseconds > static_cast<double>(Duration{longest_duration}.count())) {
    return std::nullopt;
  }
  return Duration{std::llround(milliseconds)};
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
