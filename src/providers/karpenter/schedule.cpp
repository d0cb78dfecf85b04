#include <algorithm>
#include <array>
#include <bitset>
#include <vector>

#include "core/base/text.hpp"
#include "providers/machine_api/guard.hpp"

namespace lifeboat::providers {
namespace {

struct FieldRange {
  std::int64_t least = 0;
  std::int64_t most = 0;
  std::string_view names;  // From `least` on.
};

constexpr auto field_ranges = std::to_array<FieldRange>({{0, 59},
                                                         {0, 23},
                                                         {1, 31},
                                                         {1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"},
                                                         {0, 6, "sun mon tue wed thu fri sat"}});

constexpr auto shorthands = std::to_array<std::pair<std::string_view, std::string_view>>({{"@yearly", "0 0 1 1 *"},
                                                                                          {"@annually", "0 0 1 1 *"},
                                                                                          {"@monthly", "0 0 1 * *"},
                                                                                          {"@weekly", "0 0 * * 0"},
                                                                                          {"@daily", "0 0 * * *"},
                                                                                          {"@midnight", "0 0 * * *"},
                                                                                          {"@hourly", "0 * * * *"}});

// By then every schedule that ever fires has done so.
constexpr Duration longest_look_back = std::chrono::years{8};

struct CronField {
  std::bitset<60> values;
  bool is_any = false;
};

std::optional<std::int64_t> parse_value(std::string_view text, const FieldRange& range) {
  const auto names = split(range.names, ' ');
  const auto named = std::ranges::find(names, text);
  const auto value = named != names.end() ? range.least + (named - names.begin()) : parse_integer(text);
  return value >= range.least && value <= range.most ? value : std::nullopt;
}

// "*", "5", "1-5" or "mon-fri", with an optional "/2".
bool add_item(CronField& field, std::string_view item, const FieldRange& range) {
  const auto slash = item.find('/');
  const bool has_step = slash != std::string_view::npos;
  const auto step = has_step ? parse_integer(item.substr(slash + 1)) : 1;
  item = item.substr(0, slash);
  const bool is_any = item == "*" || item == "?";
  const auto dash = item.find('-');
  const auto first = is_any ? range.least : parse_value(item.substr(0, dash), range);
  auto last = is_any || has_step ? range.most : first;
  if (dash != std::string_view::npos) {
    last = parse_value(item.substr(dash + 1), range);
  }
  if (!first || !last || first > last || step < 1) {
    return false;
  }
  for (std::int64_t value = *first; value <= *last; value += std::min(*step, range.most + 1)) {
    field.values.set(static_cast<std::size_t>(value));
  }
  field.is_any = field.is_any || (is_any && step == 1);
  return true;
}

std::optional<std::vector<CronField>> parse_schedule(std::string_view schedule) {
  std::string text = to_lower(trim(schedule));
  for (const auto& [shorthand, meaning] : shorthands) {
    if (text == shorthand) {
      text = meaning;
    }
  }
  const auto parts = split(text, ' ');
  if (parts.size() != field_ranges.size()) {
    return std::nullopt;
  }
  std::vector<CronField> fields(parts.size());
  for (std::size_t index = 0; index < parts.size(); ++index) {
    for (const std::string_view item : split(parts[index], ',')) {
      if (!add_item(fields[index], item, field_ranges.at(index))) {
        return std::nullopt;
      }
    }
  }
  return fields;
}

// Where both the day of the month and that of the week are given, either will do.
bool fires_on(const std::vector<CronField>& fields, std::chrono::sys_days day) {
  const std::chrono::year_month_day date(day);
  const bool by_date = fields[2].values[static_cast<unsigned>(date.day())];
  const bool by_weekday = fields[4].values[std::chrono::weekday(day).c_encoding()];
  return fields[3].values[static_cast<unsigned>(date.month())] &&
         (fields[2].is_any || fields[4].is_any ? by_date && by_weekday : by_date || by_weekday);
}

}  // namespace

std::optional<bool> has_fired_within(std::string_view schedule, Duration length, Time now) {
  const auto fields = parse_schedule(schedule);
  if (!fields) {
    return std::nullopt;
  }
  const Time from = now - std::min(length, longest_look_back);
  for (auto day = std::chrono::floor<std::chrono::days>(now); day + 24h > from; day -= std::chrono::days{1}) {
    const bool is_its_day = fires_on(*fields, day);
    for (std::size_t minute = 0; is_its_day && minute < 24UZ * 60; ++minute) {
      const Time time = day + std::chrono::minutes(minute);
      if ((*fields)[0].values[minute % 60] && (*fields)[1].values[minute / 60] && time > from && time <= now) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace lifeboat::providers
