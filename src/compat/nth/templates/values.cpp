#include "compat/nth/templates/values.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/text.hpp"

namespace lifeboat::templates {
namespace {

constexpr std::string_view time_key = "\ntime";  // No label can have it.
constexpr std::array<std::string_view, 12> months = {"January",   "February", "March",    "April",
                                                     "May",       "June",     "July",     "August",
                                                     "September", "October",  "November", "December"};
constexpr std::array<std::string_view, 7> weekdays = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                                      "Thursday", "Friday", "Saturday"};
// Each with the layout that it stands for.
constexpr auto number_methods = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"Year", "2006"}, {"Day", "2"}, {"Hour", "15"}, {"Minute", "4"}, {"Second", "5"}});

// Longest first, where one starts another.
std::vector<std::pair<std::string_view, std::string>> layout_parts(Time time) {
  const auto midnight = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date{midnight};
  const std::chrono::hh_mm_ss clock{time - midnight};
  const auto month = static_cast<unsigned>(date.month());
  const auto day = static_cast<unsigned>(date.day());
  const std::string weekday(weekdays.at(std::chrono::weekday{midnight}.c_encoding()));
  const std::string month_name(months.at(month - 1));
  const auto hour = clock.hours().count();
  const auto two = [](auto number) { return fmt::format("{:02}", number); };
  const std::string fraction = fmt::format(".{:03}", clock.subseconds().count());
  const std::string short_fraction = fraction.substr(0, fraction.find_last_not_of("0.") + 1);
  return {{"January", month_name},
          {"Jan", month_name.substr(0, 3)},
          {"Monday", weekday},
          {"Mon", weekday.substr(0, 3)},
          {"MST", "UTC"},
          {"Z07:00", "Z"},
          {"Z0700", "Z"},
          {"Z07", "Z"},
          {"-07:00", "+00:00"},
          {"-0700", "+0000"},
          {"-07", "+00"},
          {".000000000", fraction + "000000"},
          {".000000", fraction + "000"},
          {".000", fraction},
          {".999999999", short_fraction},
          {".999999", short_fraction},
          {".999", short_fraction},
          {"2006", fmt::format("{:04}", static_cast<int>(date.year()))},
          {"06", two(static_cast<int>(date.year()) % 100)},
          {"01", two(month)},
          {"02", two(day)},
          {"_2", fmt::format("{:2}", day)},
          {"15", two(hour)},
          {"03", two(((hour + 11) % 12) + 1)},
          {"04", two(clock.minutes().count())},
          {"05", two(clock.seconds().count())},
          {"1", std::to_string(month)},
          {"2", std::to_string(day)},
          {"3", std::to_string(((hour + 11) % 12) + 1)},
          {"4", std::to_string(clock.minutes().count())},
          {"5", std::to_string(clock.seconds().count())},
          {"PM", hour < 12 ? "AM" : "PM"},
          {"pm", hour < 12 ? "am" : "pm"}};
}

std::vector<std::string_view> sorted_keys(const json::value& value) {
  auto keys = JsonView(value).keys();
  std::ranges::sort(keys);
  return keys;
}

}  // namespace

json::value time_value(Time time) { return json::object{{time_key, time.time_since_epoch().count()}}; }

std::optional<Time> time_of(const json::value& value) {
  const auto count = JsonView(value)[time_key].integer();
  return count ? std::optional(Time{Duration{*count}}) : std::nullopt;
}

// NOLINTBEGIN(misc-no-recursion): rendering refuses a value that is nested deeper than JSON may be.
std::string text_of(const json::value& value) {
  if (const auto time = time_of(value)) {
    return format_layout(*time, "2006-01-02 15:04:05.999 -0700 MST");
  }
  std::vector<std::string> parts;
  if (value.is_array()) {
    for (const json::value& item : value.get_array()) {
      parts.push_back(text_of(item));
    }
    return "[" + join(parts, " ") + "]";
  }
  if (value.is_object()) {
    for (const std::string_view key : sorted_keys(value)) {
      parts.push_back(fmt::format("{}:{}", key, text_of(value.at(key))));
    }
    return "map[" + join(parts, " ") + "]";
  }
  return value.is_string() || value.is_null() ? JsonView(value).text() : to_json(value);
}

json::value plain(const json::value& value) {
  if (const auto time = time_of(value)) {
    return json::string(format_time(*time));
  }
  json::value result = value.is_object() ? json::object() : value;
  for (const std::string_view key : sorted_keys(value)) {
    result.get_object()[key] = plain(value.at(key));
  }
  if (json::array* items = result.if_array()) {
    for (json::value& item : *items) {
      item = plain(item);
    }
  }
  return result;
}
// NOLINTEND(misc-no-recursion)

std::int64_t number_of(const json::value& value) { return parse_integer(text_of(value)).value_or(0); }

bool is_true(const json::value& value) {
  if (value.is_structured()) {
    return value.is_array() ? !value.get_array().empty() : !value.get_object().empty();
  }
  return !value.is_null() && value != false && value != 0 && value != "";
}

std::string format_layout(Time time, std::string_view layout) {
  const auto parts = layout_parts(time);
  std::string text;
  while (!layout.empty()) {
    const auto part = std::ranges::find_if(parts, [&](const auto& each) { return layout.starts_with(each.first); });
    text += part == parts.end() ? layout.substr(0, 1) : std::string_view(part->second);
    layout.remove_prefix(part == parts.end() ? 1 : part->first.size());
  }
  return text;
}

bool is_time_method(std::string_view name) {
  return call_time_method({}, name, name == "Format" ? json::array{""} : json::array{}).has_value();
}

Result<json::value> call_time_method(Time time, std::string_view name, const json::array& arguments) {
  if (arguments.size() != (name == "Format" ? 1U : 0U)) {
    return fail("{} cannot take {}", name, count_of(arguments.size(), "argument"));
  }
  if (const auto* method = std::ranges::find(number_methods, name, &decltype(number_methods)::value_type::first);
      method != number_methods.end()) {
    return parse_integer(format_layout(time, method->second)).value_or(0);
  }
  const json::object results{{"Format", format_layout(time, arguments.empty() ? "" : text_of(arguments.front()))},
                             {"String", text_of(time_value(time))},
                             {"Unix", std::chrono::floor<Seconds>(time).time_since_epoch().count()},
                             {"UnixMilli", time.time_since_epoch().count()},
                             {"IsZero", time < Time{}},
                             {"UTC", time_value(time)}};
  return results.contains(name) ? Result<json::value>(results.at(name)) : fail("a time has no method \"{}\"", name);
}

}  // namespace lifeboat::templates
