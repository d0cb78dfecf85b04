// Sprig's functions for dates, and the methods of Go's times and durations.

#include <algorithm>

#include "compat/nth/templates/functions.hpp"
#include "compat/nth/templates/printing.hpp"
#include "core/base/text.hpp"
#include "store/time_zone.hpp"

namespace lifeboat::templates {
namespace {

// One that is not known is UTC, as in Sprig.
Zone zone_named(const Call& c, const std::string& name) {
  return {.rules = store::find_time_zone(name == "Local" ? c.context.environment.get("TZ") : name)
                       .value_or(absl::UTCTimeZone())};
}

// A time, or seconds since 1970. Anything else is now.
absl::Time time_in(const Call& c, std::size_t index) {
  if (const auto* time = c[index].as<Timestamp>()) {
    return time->time;
  }
  const auto* number = c[index].as<Integer>();
  return number != nullptr && number->type <= Integer::Type::Int64 ? absl::FromUnixSeconds(number->value)
                                                                   : c.context.now;
}

Value date_in_zone(const Call& c, std::string_view layout, std::size_t index, const std::string& zone) {
  return format_layout({.time = time_in(c, index), .zone = zone_named(c, zone)}, layout);
}

std::optional<absl::Duration> parse_go_duration(const std::string& text) {
  absl::Duration duration;
  const bool is_valid = !text.contains("inf") && absl::ParseDuration(join(split_text(text, "\u00B5"), "u"), &duration);
  return is_valid ? std::optional(duration) : std::nullopt;
}

absl::Duration duration_in(const Call& c, std::size_t index) {
  const auto* number = c[index].as<Integer>();
  return absl::Nanoseconds(number != nullptr ? number->value : c.integer(index));
}

// Halves go away from zero.
absl::Duration to_multiple(absl::Duration duration, absl::Duration unit, bool rounds) {
  if (unit <= absl::ZeroDuration()) {
    return duration;
  }
  const absl::Duration half = duration < absl::ZeroDuration() ? -unit / 2 : unit / 2;
  return absl::Trunc(rounds ? duration + half : duration, unit);
}

Value later_by(Call& c, std::size_t index, absl::Duration duration) {
  const Timestamp time = c.time(index);
  return Timestamp{.time = time.time + duration, .zone = time.zone};
}

Value modified(Call& c) {
  const auto duration = parse_go_duration(c.text(0));
  return duration ? later_by(c, 1, *duration) : c.fail_or("that is not a duration", c[1]);
}

Value parsed(Call& c) {
  const auto time = parse_layout(c.text(1), c.text(0), zone_named(c, "Local"));
  return time ? *time : c.fail_or("the text does not fit the layout", Timestamp{});
}

bool is_int64(const Value& value) {
  return value.as<Integer>() != nullptr && value.as<Integer>()->type == Integer::Type::Int64;
}

// Sprig takes only text and int64 here, so `duration 90` is 0s.
Value duration_of_seconds(Call& c) {
  const bool is_taken = is_int64(c[0]) || c[0].as<std::string>() != nullptr;
  return *name_of(nanoseconds_of(absl::Seconds(is_taken ? parse_integer(c.text(0)).value_or(0) : 0)));
}

Value largest_unit(Call& c) {
  constexpr auto units = std::to_array<std::pair<std::int64_t, std::string_view>>(
      {{31'536'000, "y"}, {2'592'000, "mo"}, {86'400, "d"}, {3600, "h"}, {60, "m"}, {1, "s"}});
  absl::Duration duration = is_int64(c[0]) ? duration_in(c, 0) : absl::ZeroDuration();
  if (const auto* text = c[0].as<std::string>()) {
    duration = parse_go_duration(*text).value_or(duration);
  } else if (const auto* time = c[0].as<Timestamp>()) {
    duration = absl::Nanoseconds(nanoseconds_of(c.context.now - time->time).value);
  }
  for (const auto& [seconds, name] : units) {
    if (absl::AbsDuration(duration) > absl::Seconds(seconds)) {
      return fmt::format("{}{}", absl::AbsDuration(duration) / absl::Seconds(seconds), name);
    }
  }
  return "0s";
}

Value time_since(Call& c) {
  return *name_of(nanoseconds_of(to_multiple(c.context.now - time_in(c, 0), absl::Seconds(1), true)));
}

constexpr auto of_dates = std::to_array<Function>({
    {"now", 0, 0, [](Call& c) -> Value { return Timestamp{.time = c.context.now, .zone = zone_named(c, "Local")}; }},
    {"date", 2, 2, [](Call& c) { return date_in_zone(c, c.text(0), 1, "Local"); }},
    {"dateInZone date_in_zone", 3, 3, [](Call& c) { return date_in_zone(c, c.text(0), 1, c.text(2)); }},
    {"htmlDate", 1, 1, [](Call& c) { return date_in_zone(c, "2006-01-02", 0, "Local"); }},
    {"htmlDateInZone", 2, 2, [](Call& c) { return date_in_zone(c, "2006-01-02", 0, c.text(1)); }},
    {"dateModify date_modify must_date_modify", 2, 2, modified},
    {"toDate", 2, 2, parsed},
    {"unixEpoch", 1, 1, [](Call& c) -> Value { return std::to_string(absl::ToUnixSeconds(c.time(0).time)); }},
    {"ago", 1, 1, time_since},
    {"duration", 1, 1, duration_of_seconds},
    {"durationRound", 1, 1, largest_unit},
});

absl::CivilSecond civil(Call& c) { return absl::ToCivilSecond(c.time(0).time, c.time(0).zone.rules); }
absl::Duration fraction(Call& c) { return c.time(0).zone.rules.At(c.time(0).time).subsecond; }
Value in_zone(Call& c, const Zone& zone) { return Timestamp{.time = c.time(0).time, .zone = zone}; }

Value later_by_date(Call& c) {
  constexpr std::int64_t most = 1'000'000;
  const auto amount = [&](std::size_t index) { return std::clamp(c.integer(index), -most, most); };
  const absl::CivilSecond from = civil(c);
  const absl::CivilSecond to(from.year() + amount(1), from.month() + amount(2), from.day() + amount(3), from.hour(),
                             from.minute(), from.second());
  const Zone zone = c.time(0).zone;
  return Timestamp{.time = absl::FromCivil(to, zone.rules) + fraction(c), .zone = zone};
}

// Go counts from its zero time.
Value time_to_multiple(Call& c, bool rounds) {
  const absl::Duration age = c.time(0).time - Timestamp().time;
  return later_by(c, 0, to_multiple(age, duration_in(c, 1), rounds) - age);
}

Value in_location(Call& c) {
  return c[1].as<Zone>() != nullptr ? in_zone(c, *c[1].as<Zone>()) : c.fail("it needs a zone");
}

constexpr auto of_times = std::to_array<Function>({
    {"String", 1, 1, [](Call& c) -> Value { return text_of(c[0]); }},
    {"Format", 2, 2, [](Call& c) -> Value { return format_layout(c.time(0), c.text(1)); }},
    {"Unix", 1, 1, [](Call& c) { return int64_value(absl::ToUnixSeconds(c.time(0).time)); }},
    {"UnixMilli", 1, 1, [](Call& c) { return int64_value(absl::ToUnixMillis(c.time(0).time)); }},
    {"UnixMicro", 1, 1, [](Call& c) { return int64_value(absl::ToUnixMicros(c.time(0).time)); }},
    {"UnixNano", 1, 1, [](Call& c) { return int64_value(absl::ToUnixNanos(c.time(0).time)); }},
    {"IsZero", 1, 1, [](Call& c) -> Value { return c.time(0).time == Timestamp().time; }},
    {"UTC", 1, 1, [](Call& c) { return in_zone(c, {}); }},
    {"Local", 1, 1, [](Call& c) { return in_zone(c, zone_named(c, "Local")); }},
    {"Location", 1, 1, [](Call& c) -> Value { return c.time(0).zone; }},
    {"In", 2, 2, in_location},
    {"Year", 1, 1, [](Call& c) { return int_value(civil(c).year()); }},
    {"Month", 1, 1, [](Call& c) -> Value { return Integer{civil(c).month(), Integer::Type::Month}; }},
    {"Day", 1, 1, [](Call& c) { return int_value(civil(c).day()); }},
    {"YearDay", 1, 1, [](Call& c) { return int_value(absl::GetYearDay(civil(c))); }},
    {"Weekday", 1, 1, [](Call& c) -> Value { return weekday_of(civil(c)); }},
    {"Hour", 1, 1, [](Call& c) { return int_value(civil(c).hour()); }},
    {"Minute", 1, 1, [](Call& c) { return int_value(civil(c).minute()); }},
    {"Second", 1, 1, [](Call& c) { return int_value(civil(c).second()); }},
    {"Nanosecond", 1, 1, [](Call& c) { return int_value(absl::ToInt64Nanoseconds(fraction(c))); }},
    {"Add", 2, 2, [](Call& c) { return later_by(c, 0, duration_in(c, 1)); }},
    {"AddDate", 4, 4, later_by_date},
    {"Sub", 2, 2, [](Call& c) -> Value { return nanoseconds_of(c.time(0).time - c.time(1).time); }},
    {"Before", 2, 2, [](Call& c) -> Value { return c.time(0).time < c.time(1).time; }},
    {"After", 2, 2, [](Call& c) -> Value { return c.time(0).time > c.time(1).time; }},
    {"Equal", 2, 2, [](Call& c) -> Value { return c.time(0).time == c.time(1).time; }},
    {"Round", 2, 2, [](Call& c) { return time_to_multiple(c, true); }},
    {"Truncate", 2, 2, [](Call& c) { return time_to_multiple(c, false); }},
});

// The whole units and the rest apart, which is how Go comes by its last digit.
Value in_units(const Call& c, std::int64_t seconds) {
  const std::int64_t unit = seconds * 1'000'000'000;
  const std::int64_t all = c[0].as<Integer>()->value;
  const std::int64_t whole = all / unit;
  return static_cast<double>(whole) + (static_cast<double>(all % unit) / static_cast<double>(unit));
}

Value duration_to_multiple(const Call& c, bool rounds) {
  return nanoseconds_of(to_multiple(duration_in(c, 0), duration_in(c, 1), rounds));
}

constexpr auto of_durations = std::to_array<Function>({
    {"Hours", 1, 1, [](Call& c) { return in_units(c, 3600); }},
    {"Minutes", 1, 1, [](Call& c) { return in_units(c, 60); }},
    {"Seconds", 1, 1, [](Call& c) { return in_units(c, 1); }},
    {"Milliseconds", 1, 1, [](Call& c) { return int64_value(absl::ToInt64Milliseconds(duration_in(c, 0))); }},
    {"Microseconds", 1, 1, [](Call& c) { return int64_value(absl::ToInt64Microseconds(duration_in(c, 0))); }},
    {"Nanoseconds", 1, 1, [](Call& c) { return int64_value(absl::ToInt64Nanoseconds(duration_in(c, 0))); }},
    {"Abs", 1, 1, [](Call& c) -> Value { return nanoseconds_of(absl::AbsDuration(duration_in(c, 0))); }},
    {"Round", 2, 2, [](Call& c) { return duration_to_multiple(c, true); }},
    {"Truncate", 2, 2, [](Call& c) { return duration_to_multiple(c, false); }},
});

}  // namespace

std::span<const Function> date_functions() { return of_dates; }
std::span<const Function> time_methods() { return of_times; }
std::span<const Function> duration_methods() { return of_durations; }

}  // namespace lifeboat::templates
