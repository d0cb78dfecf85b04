#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "compat/nth/templates/printing.hpp"
#include "core/base/text.hpp"

namespace lifeboat::templates {
namespace {

constexpr auto months = std::to_array<std::string_view>({"January", "February", "March", "April", "May", "June", "July",
                                                         "August", "September", "October", "November", "December"});
constexpr auto weekdays =
    std::to_array<std::string_view>({"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"});
constexpr std::string_view decimal_digits = "0123456789";

// The numbers come first.
enum class Part : std::uint8_t {
  Year,
  ShortYear,
  Month,
  Day,
  DayOfYear,
  Hour,
  Hour12,
  Minute,
  Second,
  MonthName,
  Weekday,
  HalfOfDay,
  ZoneName,
  Offset,
  Fraction,
  Text
};
using Numbers = std::array<std::int64_t, std::to_underlying(Part::MonthName)>;

struct Token {
  std::string_view example;
  Part part = Part::Text;
};

// Longest first, where one starts another.
constexpr auto tokens = std::to_array<Token>({
    {"January", Part::MonthName},
    {"Jan", Part::MonthName},
    {"Monday", Part::Weekday},
    {"Mon", Part::Weekday},
    {"MST", Part::ZoneName},
    {"PM", Part::HalfOfDay},
    {"pm", Part::HalfOfDay},
    {"2006", Part::Year},
    {"002", Part::DayOfYear},
    {"__2", Part::DayOfYear},
    {"_2", Part::Day},
    {"01", Part::Month},
    {"02", Part::Day},
    {"03", Part::Hour12},
    {"04", Part::Minute},
    {"05", Part::Second},
    {"06", Part::ShortYear},
    {"15", Part::Hour},
    {"1", Part::Month},
    {"2", Part::Day},
    {"3", Part::Hour12},
    {"4", Part::Minute},
    {"5", Part::Second},
    {"-070000", Part::Offset},
    {"-07:00:00", Part::Offset},
    {"-0700", Part::Offset},
    {"-07:00", Part::Offset},
    {"-07", Part::Offset},
    {"Z070000", Part::Offset},
    {"Z07:00:00", Part::Offset},
    {"Z0700", Part::Offset},
    {"Z07:00", Part::Offset},
    {"Z07", Part::Offset},
});

Token first_token(std::string_view layout) {
  if (layout.size() > 1 && std::string_view(".,").contains(layout[0]) && (layout[1] == '0' || layout[1] == '9')) {
    const std::size_t end = std::min(layout.find_first_not_of(layout[1], 1), layout.size());
    if (end == layout.size() || !decimal_digits.contains(layout[end])) {
      return {layout.substr(0, end), Part::Fraction};
    }
  }
  const auto* found = std::ranges::find_if(tokens, [&](const Token& each) { return layout.starts_with(each.example); });
  const bool is_in_word = found != tokens.end() && (found->example == "Jan" || found->example == "Mon") &&
                          layout.size() > 3 && std::islower(static_cast<unsigned char>(layout[3])) != 0;
  return found == tokens.end() || is_in_word || layout.starts_with("_2006") ? Token{layout.substr(0, 1)} : *found;
}

std::string format_offset(int seconds, std::string_view example) {
  if (seconds == 0 && example.starts_with('Z')) {
    return "Z";
  }
  const int size = std::abs(seconds);
  return fmt::format("{0}{1:02}{4}{2:02}{4}{3:02}", seconds < 0 ? '-' : '+', size / 3600, size / 60 % 60, size % 60,
                     example.contains(':') ? ":" : "")
      .substr(0, example.size());
}

std::string format_token(const Token& token, const absl::TimeZone::CivilInfo& at, const Zone& zone) {
  const auto& [example, part] = token;
  const absl::CivilSecond civil = at.cs;
  const std::size_t name_length = example.size() == 3 ? 3 : std::string::npos;
  if (part < Part::MonthName) {
    const Numbers numbers = {civil.year(),
                             civil.year() % 100,
                             civil.month(),
                             civil.day(),
                             absl::GetYearDay(civil),
                             civil.hour(),
                             ((civil.hour() + 11) % 12) + 1,
                             civil.minute(),
                             civil.second()};
    const std::int64_t number = numbers.at(std::to_underlying(part));
    return example.starts_with('_') ? fmt::format("{:{}}", number, example.size())
                                    : fmt::format("{:0{}}", number, example.size());
  }
  switch (part) {
    case Part::MonthName:
      return name_of({civil.month(), Integer::Type::Month})->substr(0, name_length);
    case Part::Weekday:
      return name_of(weekday_of(civil))->substr(0, name_length);
    case Part::HalfOfDay: {
      const std::string half = civil.hour() < 12 ? "AM" : "PM";
      return example == "PM" ? half : to_lower(half);
    }
    case Part::ZoneName:
      return zone.has_name ? at.zone_abbr : format_offset(at.offset, "-0700");
    case Part::Offset:
      return format_offset(at.offset, example);
    case Part::Fraction: {
      const std::string text =
          fmt::format("{}{:09}", example[0], absl::ToInt64Nanoseconds(at.subsecond)).substr(0, example.size());
      return example[1] == '0' ? text : text.substr(0, text.find_last_not_of("0.,") + 1);
    }
    default:
      return std::string(example);
  }
}

class TimeReader {
 public:
  explicit TimeReader(std::string_view text) : rest_(text) {}

  bool read(const Token& token) {
    const auto& [example, part] = token;
    if (part < Part::MonthName) {
      return read_number(token);
    }
    switch (part) {
      case Part::MonthName:
        number(Part::Month) = read_name(months, example);
        return number(Part::Month) > 0;
      case Part::Weekday:
        return read_name(weekdays, example) > 0;
      case Part::HalfOfDay:
        half_ = to_lower(take(2));
        return half_ == "am" || half_ == "pm";
      case Part::ZoneName: {
        const std::string_view name = take(rest_.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
        if (name == "UTC" && !offset_) {
          offset_ = 0;
        }
        return name.size() >= 3;
      }
      case Part::Offset:
        return read_offset(example);
      case Part::Fraction:
        return true;  // It is read with the seconds, whether or not the layout has it.
      default:
        return take(1) == example;
    }
  }

  std::optional<Timestamp> finish(Zone zone) {
    const std::int64_t hour = half_.empty() ? number(Part::Hour) + number(Part::Hour12)
                                            : (number(Part::Hour12) % 12) + (half_ == "pm" ? 12 : 0);
    const std::int64_t day = std::max(number(Part::Day), number(Part::DayOfYear));
    const absl::CivilSecond civil(number(Part::Year), number(Part::Month), day, hour, number(Part::Minute),
                                  number(Part::Second));
    const bool has_overflowed = (number(Part::DayOfYear) == 0 && civil.month() != number(Part::Month)) ||
                                civil.hour() != hour || civil.minute() != number(Part::Minute);
    if (!rest_.empty() || has_overflowed) {
      return std::nullopt;
    }
    if (offset_) {
      zone = {.rules = absl::FixedTimeZone(*offset_), .has_name = *offset_ == 0};
    }
    return Timestamp{.time = absl::FromCivil(civil, zone.rules) + absl::Nanoseconds(nanoseconds_), .zone = zone};
  }

 private:
  std::int64_t& number(Part part) { return numbers_.at(std::to_underlying(part)); }

  std::string_view take(std::size_t most) {
    const std::string_view taken = rest_.substr(0, most);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool read_number(const Token& token) {
    const auto& [example, part] = token;
    const bool may_be_short = example.starts_with('_') || part == Part::Hour;
    take(example.starts_with('_') ? rest_.find_first_not_of(' ') : 0);
    const std::string_view text =
        take(std::min(rest_.find_first_not_of(decimal_digits), std::max(example.size(), 2UZ)));
    number(part) = parse_integer(text).value_or(0);
    if (part == Part::ShortYear) {
      number(Part::Year) = number(part) + (number(part) >= 69 ? 1900 : 2000);
    }
    if (part == Part::Second && rest_.size() > 1 && rest_.find_first_of(".,") == 0 &&
        decimal_digits.contains(rest_[1])) {
      const std::string_view fraction = take(rest_.find_first_not_of(decimal_digits, 1)).substr(1, 9);
      nanoseconds_ = *parse_integer(fmt::format("{:0<9}", fraction));
    }
    return text.size() >= (may_be_short ? 1 : example.size());
  }

  // From 1, or 0 if it is none of them.
  std::int64_t read_name(std::span<const std::string_view> names, std::string_view example) {
    for (const std::string_view& name : names) {
      const std::string wanted = to_lower(example.size() == 3 ? name.substr(0, 3) : name);
      if (to_lower(rest_.substr(0, wanted.size())) == wanted) {
        take(wanted.size());
        return &name - names.data() + 1;
      }
    }
    return 0;
  }

  bool read_offset(std::string_view example) {
    if (example.starts_with('Z') && rest_.starts_with('Z')) {
      offset_ = 0;
      return !take(1).empty();
    }
    std::string text(take(example.size()));
    if (text.size() < example.size() || text.find_first_of("+-") != 0) {
      return false;
    }
    std::erase(text, ':');
    const auto packed = parse_integer(fmt::format("{:0<7}", text).substr(0, 7));
    const auto all = static_cast<int>(packed.value_or(0));
    offset_ = (all / 10000 * 3600) + (all / 100 % 100 * 60) + (all % 100);
    return packed.has_value();
  }

  std::string_view rest_;
  Numbers numbers_ = {0, 0, 1, 1};
  std::int64_t nanoseconds_ = 0;
  std::string half_;
  std::optional<int> offset_;
};

// Abseil leaves out the units that are zero.
std::string duration_text(std::int64_t nanoseconds) {
  const absl::Duration size = absl::AbsDuration(absl::Nanoseconds(nanoseconds));
  const absl::Duration seconds = size % absl::Minutes(1);
  std::string text = nanoseconds < 0 ? "-" : "";
  if (size >= absl::Hours(1)) {
    text += fmt::format("{}h", absl::ToInt64Hours(size));
  }
  if (size >= absl::Minutes(1)) {
    text += fmt::format("{}m", absl::ToInt64Minutes(size) % 60);
  }
  if (size >= absl::Seconds(1) || nanoseconds == 0) {
    const std::string fraction = fmt::format(".{:09}", absl::ToInt64Nanoseconds(seconds % absl::Seconds(1)));
    return fmt::format("{}{}{}s", text, absl::ToInt64Seconds(seconds),
                       fraction.substr(0, fraction.find_last_not_of("0.") + 1));
  }
  text += absl::FormatDuration(size);
  return text.ends_with("us") ? text.substr(0, text.size() - 2) + "\u00B5s" : text;
}

}  // namespace

std::string format_layout(const Timestamp& time, std::string_view layout) {
  const absl::TimeZone::CivilInfo at = time.zone.rules.At(time.time);
  std::string text;
  while (!layout.empty()) {
    const Token token = first_token(layout);
    text += format_token(token, at, time.zone);
    layout.remove_prefix(token.example.size());
  }
  return text;
}

std::optional<Timestamp> parse_layout(std::string_view text, std::string_view layout, const Zone& zone) {
  TimeReader reader(text);
  while (!layout.empty()) {
    const Token token = first_token(layout);
    if (!reader.read(token)) {
      return std::nullopt;
    }
    layout.remove_prefix(token.example.size());
  }
  return reader.finish(zone);
}

std::optional<std::string> name_of(Integer number) {
  switch (number.type) {
    case Integer::Type::Nanoseconds:
      return duration_text(number.value);
    case Integer::Type::Month:
      return std::string(months.at(static_cast<std::size_t>(number.value - 1)));
    case Integer::Type::Weekday:
      return std::string(weekdays.at(static_cast<std::size_t>(number.value)));
    default:
      return std::nullopt;
  }
}

Integer nanoseconds_of(absl::Duration duration) {
  return {.value = absl::ToInt64Nanoseconds(duration), .type = Integer::Type::Nanoseconds};
}

// Abseil's week starts on Monday.
Integer weekday_of(absl::CivilSecond time) {
  return {.value = (static_cast<int>(absl::GetWeekday(time)) + 1) % 7, .type = Integer::Type::Weekday};
}

}  // namespace lifeboat::templates
